import gzip
import socket

import pytest

from annotator.services.common import outbound_http
from annotator.services.common.outbound_http import OutboundError, get_retry_delay, send_request
from tests.stand_in_servers import disconnect, respond, run_stand_in_server, stall


@pytest.fixture
def server():
    with run_stand_in_server() as stand_in:
        yield stand_in


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_local_address_is_refused_before_any_request(server, host):
    with pytest.raises(OutboundError, match="private or local"):
        send_request("GET", f"http://{host}:{server.server_port}/")

    assert server.requests == []


def test_the_exemption_covers_redirects_to_the_same_host_only(server):
    server.responses = [
        respond(status=302, headers={"Location": "/moved"}),
        respond(status=302, headers={"Location": f"http://localhost:{server.server_port}/other"}),
    ]

    with pytest.raises(OutboundError, match="private or local"):
        send_request("GET", server.url, allow_private=True)

    assert [request.route for request in server.requests] == ["/", "/moved"]


def test_a_redirect_to_another_origin_drops_the_credentials(server):
    with run_stand_in_server() as other_server:
        server.responses = [respond(status=307, headers={"Location": other_server.url})]
        other_server.responses = [respond(b"moved")]

        _, body = send_request("GET", server.url, allow_private=True, headers={"Authorization": "Bearer a"})

    assert body == b"moved"
    assert [each.requests[0].headers["Authorization"] for each in (server, other_server)] == [
        "Bearer a",
        None,
    ]


@pytest.mark.parametrize(
    ("responses", "message"),
    [
        ([disconnect], "disconnected"),
        ([respond(b"bad key hunter2", 401)], "401 Unauthorized"),
        ([respond(status=302, headers={"Location": "/"})] * 6, "more than 5 times"),
        ([respond(gzip.compress(bytes(2**24 + 1), 1), headers={"Content-Encoding": "gzip"})], "larger than"),
    ],
)
def test_a_failure_names_its_cause_but_no_credential(server, responses, message):
    server.responses = list(responses)

    with pytest.raises(OutboundError, match=message) as error:
        send_request("GET", f"{server.url}/?key=hunter2", allow_private=True)

    assert "hunter2" not in str(error.value)


def test_a_stalled_server_times_out(server, monkeypatch):
    monkeypatch.setattr(outbound_http, "REQUEST_TIMEOUT_SECONDS", 0.1)
    server.responses = [stall]

    with pytest.raises(OutboundError, match="in time"):
        send_request("GET", server.url, allow_private=True)


def test_a_port_that_is_not_listening_is_reported():
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))

        with pytest.raises(OutboundError, match="refused"):
            send_request("GET", f"http://127.0.0.1:{bound_socket.getsockname()[1]}", allow_private=True)


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"Retry-After": "120"}, 120),
        ({"Retry-After": "Mon, 09 Mar 2026 10:01:00 GMT"}, 60),
        ({"Retry-After": "soon"}, 0),
        ({"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "2026-03-09T10:05:00.000Z"}, 300),
        ({"X-RateLimit-Remaining": "7", "X-RateLimit-Reset": "2026-03-09T10:05:00.000Z"}, 0),
    ],
)
def test_the_retry_delay_is_relative_to_the_servers_clock(headers, expected):
    assert get_retry_delay(headers | {"Date": "Mon, 09 Mar 2026 10:00:00 GMT"}) == expected
