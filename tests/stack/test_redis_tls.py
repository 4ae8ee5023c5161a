"""`rediss://` against a local Redis server with a self-signed certificate."""

import subprocess

import pytest
import redis

from tests.stack.servers import Redis, wait_until
from tests.stack.site import Site

pytestmark = pytest.mark.stack

PUBLISH_TASK = "from annotator import tasks; tasks.run_job_step.delay(0)"


class TlsRedis(Redis):
    def __init__(self, subject_alternative_name):
        super().__init__()
        self.certificate = self.directory / "certificate.pem"
        command = [
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1"),
            *("-subj", "/CN=test", "-addext", f"subjectAltName={subject_alternative_name}"),
            *("-keyout", "key.pem", "-out", self.certificate),
        ]
        subprocess.run(command, cwd=self.directory, check=True, capture_output=True)
        self.client = redis.Redis("127.0.0.1", self.port, ssl=True, ssl_cert_reqs="none")

    def url(self):
        return f"rediss://127.0.0.1:{self.port}/0"

    def start(self):
        command = [
            *("redis-server", "--bind", "127.0.0.1", "--port", "0", "--save", ""),
            *("--tls-port", str(self.port), "--tls-auth-clients", "no"),
            *("--tls-cert-file", self.certificate, "--tls-key-file", "key.pem"),
        ]
        self.process = subprocess.Popen(command, cwd=self.directory, stdout=subprocess.DEVNULL)
        wait_until(self.client.ping, ignored_exceptions=redis.ConnectionError)


def test_a_trusted_certificate_serves_the_health_check_the_publisher_and_the_worker(tmp_path):
    with (
        TlsRedis("IP:127.0.0.1") as broker,
        Site(tmp_path, REDIS_URL=f"{broker.url()}?ssl_ca_certs={broker.certificate}") as site,
    ):
        site.run("health")
        site.run("shell", "-c", PUBLISH_TASK)
        assert broker.client.llen("upwell") == 1

        site.spawn("worker", "--no-scheduler")
        wait_until(lambda: broker.client.llen("upwell") == 0)


@pytest.mark.parametrize(
    ("subject_alternative_name", "query", "expected_error"),
    [
        ("IP:127.0.0.1", "", "self-signed certificate"),
        ("DNS:redis.invalid", "?ssl_ca_certs={certificate}", "IP address mismatch"),
    ],
    ids=["untrusted issuer", "wrong host name"],
)
def test_an_invalid_certificate_is_rejected(tmp_path, subject_alternative_name, query, expected_error):
    with (
        TlsRedis(subject_alternative_name) as broker,
        Site(tmp_path, REDIS_URL=broker.url() + query.format(certificate=broker.certificate)) as site,
    ):
        assert "Redis does not answer" in site.run("health", check=False).stderr
        assert expected_error in site.run("shell", "-c", PUBLISH_TASK, check=False).stderr
        assert broker.client.llen("upwell") == 0

        site.spawn("worker", "--no-scheduler")
        wait_until(lambda: expected_error in site.read_log())
