"""Serialization of dataclasses without pickle: an npz file of arrays with a JSON header."""

import io
import json
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple

import numpy as np

FORMAT_VERSION = 1


class DamagedModel(Exception):
    """The bytes are not a model or a run's state that this version of Upwell can read."""


class _StoredNames(NamedTuple):
    class_name: str
    # Python field name -> stored field name.
    field_names: dict[str, str]


_STORED_NAMES: dict[type, _StoredNames] = {}


def stored_as[T](class_name: str, /, **renamed_fields: str) -> Callable[[type[T]], type[T]]:
    """Declare a dataclass serializable as `class_name`, so that renaming it does not change the format.

    `renamed_fields` maps each Python field name that differs from its stored name to the stored name.
    """

    def register(cls: Any) -> Any:
        field_names = {field.name: field.name for field in fields(cls)}
        if unknown_names := renamed_fields.keys() - field_names.keys():
            raise TypeError(f"{cls.__name__} has no field {min(unknown_names)!r}.")
        _STORED_NAMES[cls] = _StoredNames(class_name, field_names | renamed_fields)
        return cls

    return register


def serialize(root: object) -> bytes:
    """Return `root` as npz bytes. Every dataclass in it must be declared with `stored_as`."""
    arrays: dict[str, Any] = {}

    def encode_value(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = value
            return {"array": name}
        if is_dataclass(value):
            class_name, field_names = _STORED_NAMES[type(value)]
            field_values = {
                stored_name: encode_value(getattr(value, name)) for name, stored_name in field_names.items()
            }
            return {"kind": class_name, "fields": field_values}
        if isinstance(value, tuple | list):
            return [encode_value(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    header = json.dumps({"format": FORMAT_VERSION, "root": encode_value(root)}).encode()
    buffer = io.BytesIO()
    np.savez(buffer, header=np.frombuffer(header, np.uint8), allow_pickle=False, **arrays)
    return buffer.getvalue()


def deserialize[Root](data: bytes, root_type: type[Root], allowed_types: Iterable[type]) -> Root:
    """Return the object that `serialize` wrote to `data`, with lists as tuples.

    Only `root_type` and `allowed_types` are instantiated. Raises `DamagedModel` for any other content.
    """
    types_by_name = {
        _STORED_NAMES[allowed_type].class_name: allowed_type for allowed_type in (root_type, *allowed_types)
    }

    def decode_value(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(decode_value(item) for item in value)
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return arrays[value["array"]]
        cls = types_by_name[value["kind"]]
        python_names = {stored_name: name for name, stored_name in _STORED_NAMES[cls].field_names.items()}
        field_values = {python_names[name]: decode_value(item) for name, item in value["fields"].items()}
        return cls(**field_values)

    error_message = f"The file is damaged, or is not an Upwell {root_type.__name__.lower()}."
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            header = json.loads(arrays["header"].tobytes())
            if header["format"] > FORMAT_VERSION:
                raise DamagedModel("The file comes from a newer version of Upwell. Upgrade to read it.")
            result = decode_value(header["root"])
    except (zipfile.BadZipFile, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError) as error:
        raise DamagedModel(error_message) from error
    if not isinstance(result, root_type):
        raise DamagedModel(error_message)
    return result
