from typing import Any

from django.conf import settings

from annotator.management.base import UpwellCommand
from annotator.services.common.exceptions import ServiceError


class Command(UpwellCommand):
    help = "Hand out jobs to workers through Redis."
    locks_across_hosts = False

    def handle(self, **options: Any) -> None:
        from annotator import tasks

        if not settings.REDIS_URL:
            raise ServiceError("A separate scheduler needs REDIS_URL; without Redis each worker has its own.")
        tasks.run_scheduler()
