"""Sending one message through Apprise. No error quotes the URL, since it holds credentials."""

import logging
import socket
from typing import TYPE_CHECKING, Any

from annotator.services.common.exceptions import ServiceError
from annotator.services.common.outbound_addresses import is_public_address

if TYPE_CHECKING:
    import apprise

SEND_TIMEOUT_SECONDS = 20
# Apprise also has services that act on the server's own desktop or devices, or that discover further hosts.
# These connect only to their provider's fixed host.
_HOSTED_SCHEMES = frozenset({"discord", "gchat", "slack", "tgram", "twilio"})
# These connect only to the host in the URL. Each also has a TLS scheme, which ends in "s".
_SERVER_SCHEMES = frozenset(
    {"form", "gotify", "json", "mailto", "mmost", "ntfy", "rocket", "signal", "workflow", "xml"}
)
# Apprise's warnings can quote a URL or a response.
logging.getLogger("apprise").propagate = False


def _build_service(url: str) -> apprise.NotifyBase:
    """Return the Apprise service of `url`, which reads no local file and follows no redirect."""
    # Imported on first use, to keep the start-up of commands fast.
    import apprise

    asset = apprise.AppriseAsset(allow_path=[], allow_templates=False, image_url_mask="", image_url_logo="")
    if (service := apprise.Apprise.instantiate(url, asset)) is None:
        raise ServiceError(
            "That is not a complete Apprise address. For a webhook, write jsons:// in place of https://.",
            "url",
        )
    scheme = _get_scheme(service)
    if scheme not in _HOSTED_SCHEMES and scheme.removesuffix("s") not in _SERVER_SCHEMES:
        raise ServiceError(f"Upwell does not send to {service.service_name}.", "url")
    if getattr(service, "use_wkd", False):
        raise ServiceError("Upwell does not look up PGP keys. Remove wkd from the address.", "url")
    service.redirects = False
    return service


def load_services() -> None:
    """Import Apprise's hundreds of services, which would otherwise delay a process's first message."""
    _build_service("json://localhost")


def _get_scheme(service: apprise.NotifyBase) -> str:
    return str(service.url()).partition(":")[0]


def _get_host(service: apprise.NotifyBase) -> str:
    """Return the host that the user chose, or "" for a provider's own, where `service.host` is a token."""
    if _get_scheme(service) in _HOSTED_SCHEMES or getattr(service, "mode", "") == "cloud":
        return ""
    return str(getattr(service, "smtp_host", service.host)).strip("[]")


def describe_url(url: str) -> str:
    """Return the service, host and mail recipients of `url`. Raise `ServiceError` if it is not supported."""
    service: Any = _build_service(url)
    description = " at ".join(filter(None, [str(service.service_name), _get_host(service)]))
    if _get_scheme(service).startswith("mailto"):
        recipients = sorted({*(address for _, address in service.targets), *service.cc, *service.bcc})
        description += f", to {', '.join(recipients)}"
    return description


def send_message(url: str, title: str, body: str, *, allow_private: bool) -> None:
    """Send `body` as plain text. Raise `ServiceError` unless the service accepts it."""
    import apprise

    service = _build_service(url)
    if (host := _get_host(service)) and not allow_private:
        _require_public_host(host)
    result = apprise.Apprise([service]).notify(
        body, title, body_format=apprise.NotifyFormat.TEXT, timeout=SEND_TIMEOUT_SECONDS
    )
    if not result:
        raise ServiceError("The service could not be reached, or it refused the message.")


def _require_public_host(host: str) -> None:
    try:
        records = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except OSError, UnicodeError:
        raise ServiceError("The host name was not found.") from None
    if not all(is_public_address(str(record[4][0])) for record in records):
        raise ServiceError("The address is private or local. Only a site administrator can allow that.")
