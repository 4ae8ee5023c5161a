from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotator.management.base import UpwellCommand
from annotator.services.operations import backups


class Command(UpwellCommand):
    help = "Write all projects and users to one file. People can go on working."
    supports_read_only_data = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--force", action="store_true", help="replace the file if it exists")
        parser.add_argument("--json", action="store_true")

    def handle(self, *, file: Path, force: bool, json: bool, **options: Any) -> None:
        backups.create_backup(file, overwrite=force)
        size = file.stat().st_size
        self.write_result(
            json, {"file": str(file), "bytes": size}, f"Backed up to {file} ({size / 1e6:,.1f} MB)."
        )
