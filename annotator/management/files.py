"""Options and I/O helpers of the commands that read and write files."""

import shutil
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from annotator.formats.layout import ReadOptions
from annotator.formats.reading import INPUT_FORMATS
from annotator.formats.rows import FormatError
from annotator.formats.temporary_files import create_temporary_directory
from annotator.formats.times import DATE_ORDERS
from annotator.services.common.exceptions import ServiceError


def add_file_options(parser: ArgumentParser) -> Any:
    """Add the options that locate a file's texts and ids, and return their argument group."""
    group = parser.add_argument_group("where a guess is wrong")
    add = group.add_argument
    add("--format", choices=INPUT_FORMATS)
    add("--encoding", help="such as cp1252")
    add(
        "--delimiter",
        type=lambda value: "\t" if value in ("tab", r"\t") else value,
        help="a character, or tab",
    )
    add("--sheet", help="one sheet of a workbook")
    add("--no-header", action="store_true", help="the columns are then 'column 1', 'column 2' and so on")
    add("--text-column", metavar="NAME")
    add("--id-column", metavar="NAME", help="or none")
    return group


def add_tweet_options(parser: ArgumentParser) -> None:
    """Add the file options, and those for labels, times, authors and splits."""
    add = add_file_options(parser).add_argument
    add("--labels-column", "--label-column", metavar="NAME", help="or none")
    add("--class-columns", nargs="+", metavar="NAME", help="columns of 1 and 0, one a class")
    add("--label-separator", metavar="TEXT")
    add("--minus-one-is-class", action="store_true", help="otherwise the label -1 means unlabelled")
    for role in ("time", "author", "split"):
        add(f"--{role}-column", metavar="NAME", help="or none")
    add("--date-order", choices=DATE_ORDERS, help="for dates such as 01/02/2024")
    add("--time-zone", metavar="ZONE", help="of times without an offset, and of a new project")


def build_read_options(arguments: dict[str, Any]) -> ReadOptions:
    return ReadOptions(
        **{field.name: arguments[field.name] for field in fields(ReadOptions) if arguments.get(field.name)}
    )


def spool_input(name: str, exit_stack: ExitStack) -> Path:
    """Return a path for the input `name`. A pipe, or `-` for stdin, is copied so that it can be reread."""
    path = Path(name)
    if name != "-" and not path.is_fifo():
        return path
    spool_path = exit_stack.enter_context(create_temporary_directory()) / "input"
    with spool_path.open("wb") as file:
        pipe = sys.stdin.buffer if name == "-" else exit_stack.enter_context(path.open("rb"))
        shutil.copyfileobj(pipe, file)
    return spool_path


@contextmanager
def prefix_format_errors(name: str) -> Iterator[None]:
    """Convert a `FormatError` to a `ServiceError` whose message starts with the file's `name`."""
    try:
        yield
    except FormatError as error:
        raise ServiceError(f"{name}: {error}") from error


def validate_output_path(name: str) -> None:
    """Raise `ServiceError` if `name` is a directory or its parent directory does not exist."""
    if Path(name).is_dir():
        raise ServiceError(f"{name} is a folder. Give -o the name of a file.")
    if not Path(name).parent.is_dir():
        raise ServiceError(f"The folder {Path(name).parent} does not exist.")


def write_output(name: str, chunks: Iterable[bytes]) -> None:
    """Write `chunks` to `name`, atomically if it is a regular file. `-` is stdout."""
    path = Path(name)
    if name == "-":
        sys.stdout.buffer.writelines(chunks)
    elif path.exists() and not path.is_file():
        with path.open("wb") as device:
            device.writelines(chunks)
    else:
        path = path.resolve()
        with create_temporary_directory(path.parent) as temporary_directory:
            temporary_path = temporary_directory / path.name
            with temporary_path.open("wb") as file:
                file.writelines(chunks)
            temporary_path.replace(path)
