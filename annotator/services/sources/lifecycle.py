"""Adding, changing, pausing and removing live sources."""

from typing import Any
from urllib.parse import urlsplit

import regex
from django.contrib.auth.models import User
from django.utils import timezone

from annotator.models.projects import ActionKind, Project
from annotator.models.sources import LiveSource, SourceKind
from annotator.services.common import secret_tokens
from annotator.services.common.exceptions import ServiceError
from annotator.services.common.outbound_addresses import is_private_host
from annotator.services.db.transactions import project_transaction
from annotator.services.jobs import runner
from annotator.services.projects import audit_log
from annotator.services.sources.polling import poll_live_source

MAX_SOURCES = 50
# Jetstream's wss:// and ws:// addresses are HTTP addresses that upgrade to a WebSocket.
_HTTP_SCHEMES = {"https": "https", "http": "http", "wss": "https", "ws": "http"}
_EDITABLE_FIELDS = ("name", "query", "access_token", "silence_hours", "allow_private_address")


def create_source(project: Project, user: User, kind: str, **values: Any) -> tuple[LiveSource, str]:
    """Add and start a source. Return it with its webhook secret, which is empty for a polled source."""
    source = LiveSource(project=project, kind=kind, **values)
    secret = "" if source.is_polled else secret_tokens.generate_secret()
    if source.is_polled:
        source.url = _normalize_url(source)
    else:
        source.secret_digest = secret_tokens.hash_secret(secret)
    with project_transaction(project):
        if project.live_sources.count() >= MAX_SOURCES:
            raise ServiceError(f"A project can have at most {MAX_SOURCES} live sources.")
        _validate_source(source, user, values)
        source.save()
        _restart_polling(source)
        _log_change(source, user, "added")
    return source, secret


def update_source(source: LiveSource, user: User, **values: Any) -> None:
    """Set the `_EDITABLE_FIELDS` in `values`, and poll again. An empty `access_token` changes nothing.

    The URL is immutable, so that a stored token or a private address exemption cannot reach another host.
    """
    with project_transaction(source.project):
        source.refresh_from_db()
        previous_query = source.query
        for name in _EDITABLE_FIELDS:
            if name in values and (values[name] or name != "access_token"):
                setattr(source, name, values[name])
        _validate_source(source, user, values)
        if source.kind == SourceKind.MASTODON and source.query != previous_query:
            source.cursor = {}
        source.notice = ""
        source.save()
        _restart_polling(source)
        _log_change(source, user, "changed")


def set_source_paused(source: LiveSource, user: User, paused: bool) -> None:
    """Pause the source, or resume it from its cursor."""
    with project_transaction(source.project):
        source.paused, source.started_at = paused, timezone.now()
        source.save(update_fields=["paused", "started_at"])
        _restart_polling(source)
        _log_change(source, user, "paused" if paused else "resumed")


def delete_source(source: LiveSource, user: User) -> None:
    """Delete the source with its credentials. Its tweets remain."""
    with project_transaction(source.project):
        if job := poll_live_source.find_unique_job(source.project, source.id):
            job.delete()
        _log_change(source, user, "removed")
        source.delete()


def _restart_polling(source: LiveSource) -> None:
    """Cancel any poll in progress and, unless paused, poll as soon as the server's rate limit allows."""
    if job := poll_live_source.find_unique_job(source.project, source.id):
        runner.cancel_job(job)
    if source.is_polled and not source.paused:
        source.next_poll_at = max(timezone.now(), source.rate_limited_until or timezone.now())
        source.save(update_fields=["next_poll_at"])
        poll_live_source.enqueue_unique(source.project, shard=source.id, source=source.id)


def _log_change(source: LiveSource, user: User, verb: str) -> None:
    audit_log.log_action(source.project, user, ActionKind.SOURCE, f"{verb} the live source {source.name}")


def _normalize_url(source: LiveSource) -> str:
    """Return the source's URL with an HTTP scheme. For a server, only its origin is kept."""
    try:
        url = urlsplit(source.url if "://" in source.url else f"https://{source.url}")
        is_valid = url.scheme in _HTTP_SCHEMES and url.hostname and url.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not source.url.isprintable() or " " in source.url:
        raise ServiceError("That is not a web address, such as https://example.org.", "url")
    url = url._replace(scheme=_HTTP_SCHEMES[url.scheme], fragment="")
    return (url if source.kind == SourceKind.FEED else url._replace(path="", query="")).geturl()


def _validate_source(source: LiveSource, user: User, values: dict[str, Any]) -> None:
    """Normalize the name and query of `source`, and raise `ServiceError` for an invalid field."""
    source.name = " ".join(source.name.split())
    if source.project.live_sources.filter(name=source.name).exclude(id=source.id or 0).exists():
        raise ServiceError("Another source has that name.", "name")
    if values.get("allow_private_address") and not user.is_superuser:
        raise ServiceError("Only a site administrator can allow a private or local address.", "url")
    if not source.id and not source.allow_private_address and is_private_host(source.hostname):
        raise ServiceError("That address is private or local. Only a site administrator can allow it.", "url")
    if not regex.fullmatch(r"[!-~]*", source.access_token):
        raise ServiceError("An access token has only ASCII characters, and no spaces.", "access_token")
    if source.kind == SourceKind.MASTODON:
        source.query = source.query.removeprefix("#")
        if not regex.fullmatch(r"[\w·・]+", source.query):
            raise ServiceError("Give one hashtag, without spaces or punctuation.", "query")
    elif source.kind == SourceKind.BLUESKY:
        keywords = (" ".join(keyword.split()) for keyword in regex.split(r"[,،、，\n]", source.query))
        source.query = ", ".join(filter(None, keywords))
        if not source.query:
            raise ServiceError("Give at least one keyword.", "query")
