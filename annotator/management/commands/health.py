import socket
from argparse import ArgumentParser
from typing import Any

from annotator.management.base import UpwellCommand
from annotator.services.common.exceptions import ServiceError
from annotator.services.jobs import workers
from annotator.services.operations import health, sqlite_files


class Command(UpwellCommand):
    help = "Check that the database is intact, and that it and the broker answer."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--worker", action="store_true", help="and that a worker runs on this host")

    def handle(self, *, worker: bool, **options: Any) -> None:
        if damage := sqlite_files.find_damage():
            raise ServiceError(sqlite_files.DAMAGE_MESSAGE.format(damage))
        status = health.check_health()
        if not status.database:
            raise ServiceError("The database does not answer.")
        if not status.broker:
            raise ServiceError("Redis does not answer.")
        local_workers = workers.get_live_workers().filter(name__endswith=f"@{socket.gethostname()}")
        if worker and not local_workers.exists():
            raise ServiceError("No worker is running on this host.")
        self.stdout.write(f"The database and the broker answer. Workers running: {status.workers}.")
