import ipaddress
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import reverse

from annotator.formats import limits
from annotator.management.base import UpwellCommand
from annotator.services.accounts import users
from annotator.services.common.exceptions import ServiceError
from annotator.services.operations import locks

logger = logging.getLogger(__name__)


class Command(UpwellCommand):
    help = "Serve the web application, with a worker."
    locks_across_hosts = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="0.0.0.0 opens it to the local network")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--no-worker", action="store_true", help="when workers run elsewhere")

    def handle(self, *, host: str, port: int, no_worker: bool, **options: Any) -> None:
        with locks.acquire_server_lock():
            server = _create_server(host, port)
            self.write_banner(self._get_server_url(host, getattr(server, "effective_port", port)))
            self.stdout.flush()
            if not no_worker:
                threading.Thread(target=_supervise_worker, daemon=True).start()
            signal.signal(signal.SIGTERM, lambda *_: sys.exit())
            server.run()

    def write_banner(self, server_url: str) -> None:
        self.stdout.write(f"Upwell is at {server_url}/ and keeps its data in {settings.UPWELL_HOME}")
        if token := users.get_setup_token():
            link = server_url + reverse("setup", args=[token])
            self.stdout.write(f"Create the first administrator with this one-time link: {link}")

    def _get_server_url(self, host: str, port: int) -> str:
        """Return the URL to show to the operator, and add its host to `ALLOWED_HOSTS`."""
        if settings.UPWELL_URL:
            return settings.UPWELL_URL
        bind_address = ipaddress.ip_address(socket.getaddrinfo(host, port)[0][4][0])
        # On a local network, clients may use any address or host name that resolves to this machine.
        settings.ALLOWED_HOSTS.append(host if bind_address.is_loopback else "*")
        if not bind_address.is_loopback:
            self.write_progress(
                f"Anyone on this network can reach the log-in page at this machine's address, port {port}. "
                "Nothing is encrypted: others on the network can read passwords and tweets as they pass. "
                "Use a network that you trust, or put a TLS proxy in front."
            )
        name = socket.gethostname() if bind_address.is_unspecified else f"[{host}]" if ":" in host else host
        return f"http://{name}:{port}"


def _create_server(host: str, port: int) -> Any:
    import waitress

    if not 0 <= port < 2**16:
        raise ServiceError(f"{port} is not a port: they run from 0 to 65535.")
    options: dict[str, Any] = {
        "threads": 8,
        "connection_limit": 500,
        "max_request_body_size": limits.MAX_FILE_BYTES + limits.MB,
    }
    if settings.BEHIND_TLS:
        options |= {"url_scheme": "https", "trusted_proxy": "*", "trusted_proxy_headers": "x-forwarded-for"}
    try:
        return waitress.create_server(get_wsgi_application(), host=host, port=port, **options)
    except (OSError, ValueError) as error:
        raise ServiceError(
            f"Cannot listen on {host}:{port} ({error}). Try another --host or --port."
        ) from error


def _supervise_worker() -> None:
    """Run a worker in a child process, and restart it whenever it exits."""
    # A process, not a thread, because training would block requests while it holds the GIL.
    command = [sys.executable, "-P", "-m", "annotator", "worker", "--child"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    while True:
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, process_group=0) as child:
            logger.warning("The worker stopped with status %s, and will be started again", child.wait())
        time.sleep(1)
