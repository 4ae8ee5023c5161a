from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from annotator.management.base import UpwellCommand
from annotator.models.projects import Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.operations import backups, sqlite_files, startup


class Command(UpwellCommand):
    help = "Bring back all projects and users from a backup."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--force", action="store_true", help="replace the projects and users that are here"
        )
        parser.add_argument("--json", action="store_true")

    @contextmanager
    def open_database(self) -> Iterator[None]:
        """Lock the data without reading the database, which may be damaged."""
        with startup.lock_data(exclusive=True):
            yield

    def handle(self, *, file: Path, force: bool, json: bool, **options: Any) -> None:
        if not (damage := sqlite_files.find_damage(check_indexes=True)):
            startup.prepare_database()
            backups.restore_backup(file, overwrite=force)
        elif force:
            self.write_progress(f"The damaged database is kept as {backups.replace_damaged_database(file)}.")
        else:
            raise ServiceError(sqlite_files.DAMAGE_MESSAGE.format(damage))
        names = list(Project.objects.order_by("id").values_list("name", flat=True))
        self.write_result(json, {"projects": names}, f"Restored: {', '.join(names) or 'no projects'}.")
