"""Read a classes file, a table of `name,description`."""

from pathlib import Path

from annotator.formats import limits
from annotator.formats.cells import format_value, normalize_class_name
from annotator.formats.labels import clean_class_name
from annotator.formats.rows import FormatError, InvalidRow, Notice, RowError
from annotator.formats.sources import Source
from annotator.formats.tables import read_table

_COLUMN_ALIASES = {
    "name": ("name", "class", "class name", "label", "label name", "category", "classes", "labels"),
    "description": ("description", "definition", "desc", "meaning", "guidelines", "notes"),
}


def read_classes(file: Path | Source, notices: list[Notice] | None = None) -> dict[str, str]:
    """Return descriptions by class name, in file order. Any invalid row raises `FormatError`.

    Appends to `notices` the sheets and archive members that are skipped.
    """
    names_by_key: dict[str, str] = {}
    descriptions: dict[str, str] = {}
    for record in read_table(file, _COLUMN_ALIASES, notices):
        if isinstance(record, InvalidRow):
            raise FormatError(f"Line {record.line}: {record.reason}")
        line, cells = record
        try:
            name = clean_class_name(cells["name"])
        except RowError as error:
            raise FormatError(f"Line {line}: {error}") from error
        name = names_by_key.setdefault(normalize_class_name(name), name)
        previous_description, description = descriptions.get(name, ""), cells["description"]
        if previous_description and description and previous_description != description:
            raise FormatError(f"Line {line}: The class {format_value(name)} already has another description.")
        descriptions[name] = previous_description or description
        if len(descriptions) > limits.MAX_CLASSES:
            raise FormatError(f"The file lists more than {limits.MAX_CLASSES} classes.")
    if not descriptions:
        raise FormatError("The file lists no class.")
    return descriptions
