"""A webhook and a mail server on loopback, which stand in for the destinations of notifications."""

import json
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler
from itertools import takewhile
from socketserver import StreamRequestHandler, ThreadingTCPServer

from tests.stand_in_servers import respond


class WebhookHandler(BaseHTTPRequestHandler):
    """Records each JSON body, and answers with the next of the server's `responses`, or else with 200."""

    def do_POST(self):
        self.server.messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        (self.server.responses.pop(0) if self.server.responses else respond())(self)

    def log_message(self, *arguments):
        pass


class MailHandler(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 Ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 Continue\r\n")
                content = b"".join(takewhile(b".\r\n".__ne__, self.rfile))
                self.server.messages.append(message_from_bytes(content, policy=policy.default))
            self.wfile.write(b"250 OK\r\n")


@contextmanager
def run_receiver(handler_class=WebhookHandler):
    """Yield a server with its `address`, and the `messages` that it has received."""
    with ThreadingTCPServer(("127.0.0.1", 0), handler_class) as server:
        server.address, server.messages, server.responses = f"127.0.0.1:{server.server_address[1]}", [], []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
