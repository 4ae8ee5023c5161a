"""Site health: database and broker connectivity, and the number of live workers."""

from dataclasses import dataclass

from django.conf import settings
from django.db import DatabaseError, InterfaceError

from annotator.services.jobs import workers


@dataclass(frozen=True)
class HealthStatus:
    database: bool
    broker: bool
    workers: int


def check_health() -> HealthStatus:
    try:
        return HealthStatus(
            database=True, broker=_is_broker_reachable(), workers=workers.get_live_workers().count()
        )
    except DatabaseError, InterfaceError:
        return HealthStatus(database=False, broker=_is_broker_reachable(), workers=0)


def _is_broker_reachable() -> bool:
    if not settings.REDIS_URL:
        return True
    import redis

    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_timeout=1, socket_connect_timeout=1) as client:
            return bool(client.ping())
    except redis.RedisError:
        return False
