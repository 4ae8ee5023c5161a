"""A scripted HTTP and WebSocket server on loopback, which stands in for a public service."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from wsproto import ConnectionType, WSConnection
from wsproto.events import AcceptConnection, TextMessage


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        self.route, self.query = url.path, parse_qs(url.query)
        self.server.requests.append(self)
        with suppress(ConnectionError):
            self.server.responses.pop(0)(self)

    def log_message(self, *arguments):
        pass


class StandInServer(ThreadingHTTPServer):
    """Answers each request with the next function in `responses`, and records it in `requests`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.responses = [], []


@contextmanager
def run_stand_in_server():
    with StandInServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def respond(body=b"", status=200, headers=None):
    """Return a response function. A `body` that is not bytes is sent as JSON."""
    content = body if isinstance(body, bytes) else json.dumps(body).encode()

    def send_response(handler):
        handler.send_response_only(status)
        for name, value in ({"Content-Length": len(content)} | (headers or {})).items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(content)

    return send_response


def stall(handler):
    """Send nothing until the client closes the connection."""
    handler.rfile.read()


def disconnect(handler):
    """Close the connection in the middle of the body."""
    respond(b"[{", headers={"Content-Length": 100})(handler)


def stream_frames(frames, *, keep_open=True):
    """Return a response function that accepts a WebSocket and sends `frames` as JSON."""

    def send_frames(handler):
        connection = WSConnection(ConnectionType.SERVER)
        headers = [(name.encode(), value.encode()) for name, value in handler.headers.items()]
        connection.initiate_upgrade_connection(headers, handler.path)
        events = [AcceptConnection("xrpc.v1.json"), *(TextMessage(json.dumps(frame)) for frame in frames)]
        handler.wfile.write(b"".join(map(connection.send, events)))
        if keep_open:
            stall(handler)

    return send_frames
