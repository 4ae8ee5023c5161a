"""The HTTP client for URLs that users supply. It connects only to public addresses, by default.

An `OutboundError` never quotes a URL, a header or a response body, since any of them may hold a credential.
"""

import asyncio
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from annotator import __version__
from annotator.formats.limits import MB
from annotator.services.common.outbound_addresses import is_public_address

# Covers a whole exchange with its redirects, so that a server which sends slowly cannot extend it.
REQUEST_TIMEOUT_SECONDS = 15.0
CONNECT_TIMEOUT_SECONDS = 5.0
MAX_RESPONSE_BYTES = 16 * MB
MAX_REDIRECTS = 5


class OutboundError(Exception):
    """A failed request, with a message for the user. `retry_after` is the delay that the server asked for."""

    def __init__(self, message: str, status_code: int | None = None, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status_code, self.retry_after = status_code, retry_after


class _GuardedTransport(httpx2.AsyncHTTPTransport):
    """Resolves each request's host once, checks its addresses, and connects to those same addresses."""

    def __init__(self, private_hostname: str) -> None:
        # The pool is keyed by IP address, so a reused connection would skip another host's certificate check.
        super().__init__(limits=httpx2.Limits(max_keepalive_connections=0))
        self.private_hostname = private_hostname

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        hostname = request.url.raw_host.decode()
        records = await asyncio.get_running_loop().getaddrinfo(hostname, None, type=socket.SOCK_STREAM)
        addresses = list(dict.fromkeys(str(record[4][0]) for record in records))
        if hostname != self.private_hostname and not all(map(is_public_address, addresses)):
            raise OutboundError(
                "The address is, or redirects to, a private or local one. "
                "Only a site administrator can allow that."
            )
        for address in addresses[:-1]:
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return await self._send_to_address(request, address)
        return await self._send_to_address(request, addresses[-1])

    async def _send_to_address(self, request: httpx2.Request, address: str) -> httpx2.Response:
        pinned_request = httpx2.Request(
            request.method,
            request.url.copy_with(host=address),
            headers=request.headers,
            stream=request.stream,
            extensions={**request.extensions, "sni_hostname": request.url.raw_host.decode()},
        )
        return await super().handle_async_request(pinned_request)


@asynccontextmanager
async def open_client(url: str, *, allow_private: bool) -> AsyncIterator[httpx2.AsyncClient]:
    """Yield a guarded client for `REQUEST_TIMEOUT_SECONDS`, and raise network errors as `OutboundError`.

    `allow_private` exempts the host of `url` from the address check, but no other host that it redirects to.
    """
    try:
        async with (
            httpx2.AsyncClient(
                transport=_GuardedTransport(httpx2.URL(url).raw_host.decode() if allow_private else ""),
                headers={"User-Agent": f"Upwell/{__version__}"},
                timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT_SECONDS),
                trust_env=False,
            ) as client,
            asyncio.timeout(REQUEST_TIMEOUT_SECONDS),
        ):
            yield client
    except TimeoutError, httpx2.TimeoutException:
        raise OutboundError("The server did not answer in time.") from None
    except socket.gaierror, UnicodeError, httpx2.InvalidURL, httpx2.UnsupportedProtocol:
        raise OutboundError("The address is invalid, or its host name was not found.") from None
    except httpx2.ConnectError:
        raise OutboundError("The server refused the connection, or its certificate is invalid.") from None
    except httpx2.HTTPError, OSError:
        raise OutboundError("The server disconnected or sent an invalid response.") from None


def send_request(
    method: str, url: str, *, allow_private: bool = False, **request_options: Any
) -> tuple[httpx2.Response, bytes]:
    """Return the final response and its body. Raise `OutboundError` unless its status is 2xx or 304.

    `request_options` are those of `httpx2.Client.build_request`.
    """

    async def follow_redirects() -> tuple[httpx2.Response, bytes]:
        async with open_client(url, allow_private=allow_private) as client:
            request = client.build_request(method, url, **request_options)
            # The client's own redirect handling reads each redirect's body without a size limit.
            for _ in range(MAX_REDIRECTS + 1):
                async with aclosing(await client.send(request, stream=True)) as response:
                    if not response.next_request:
                        if not response.is_success and response.status_code != 304:
                            raise build_status_error(response)
                        return response, await _read_body(response)
                    request = response.next_request
            raise OutboundError(f"The server redirected more than {MAX_REDIRECTS} times.")

    return asyncio.run(follow_redirects())


async def _read_body(response: httpx2.Response) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_RESPONSE_BYTES:
            raise OutboundError(f"The response is larger than {MAX_RESPONSE_BYTES // MB} MB.")
    return bytes(body)


def build_status_error(response: httpx2.Response) -> OutboundError:
    status_code = response.status_code
    status_text = f"{status_code} {httpx2.codes.get_reason_phrase(status_code)}".strip()
    advice = " The access token may be missing or expired." if status_code in (401, 403) else ""
    return OutboundError(
        f"The server answered {status_text}.{advice}", status_code, get_retry_delay(response.headers)
    )


def get_retry_delay(headers: Mapping[str, str]) -> float:
    """Return the seconds to wait, from `Retry-After` or an exhausted `X-RateLimit-Remaining`, or 0."""
    is_exhausted = headers.get("X-RateLimit-Remaining") == "0"
    value = headers.get("Retry-After") or (headers.get("X-RateLimit-Reset", "") if is_exhausted else "")
    if value.isdecimal():
        return float(value)
    # The server's own clock is the reference, since the two clocks may differ.
    now = _parse_header_time(headers.get("Date", "")) or datetime.now(UTC)
    return max(0, ((_parse_header_time(value) or now) - now).total_seconds())


def _parse_header_time(value: str) -> datetime | None:
    """Return the time in an HTTP date or, as Mastodon sends it, an ISO 8601 one."""
    for parse_time in (parsedate_to_datetime, datetime.fromisoformat):
        with suppress(ValueError, OverflowError):
            parsed_time = parse_time(value)
            return parsed_time.replace(tzinfo=parsed_time.tzinfo or UTC)
    return None
