"""The registry of running workers, based on heartbeats."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from annotator.models.jobs import Worker

# Concurrent steps per worker: one of a long-running job, and one of any other job.
SLOTS_PER_WORKER = 2
# Further slots for network jobs, so that a stalled server cannot delay training or scoring.
NETWORK_SLOTS_PER_WORKER = 4
HEARTBEAT_INTERVAL_SECONDS = 3
HEARTBEAT_TIMEOUT = timedelta(seconds=15)
# A timestamp further in the future than this was written before the clock was set back.
MAX_CLOCK_SKEW = timedelta(seconds=5)


def record_heartbeat(name: str) -> None:
    """Mark the worker `name` as alive, and delete workers without a heartbeat in the last day."""
    Worker.objects.update_or_create(name=name, defaults={"seen_at": timezone.now()})
    Worker.objects.filter(seen_at__lt=timezone.now() - timedelta(days=1)).delete()


def unregister_worker(name: str) -> None:
    Worker.objects.filter(name=name).delete()


def get_live_workers() -> QuerySet[Worker]:
    now = timezone.now()
    return Worker.objects.filter(seen_at__gt=now - HEARTBEAT_TIMEOUT, seen_at__lt=now + HEARTBEAT_TIMEOUT)


def get_shards() -> list[tuple[int, int]]:
    """Return `(shard, shard_count)` for each shard of a parallel job: one per live worker, at least one."""
    shard_count = max(1, get_live_workers().count())
    return [(shard, shard_count) for shard in range(shard_count)]
