import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://db/upwell"),
        ("REDIS_URL", "localhost"),
        ("UPWELL_LOG", "loud"),
        ("UPWELL_LEASE_SECONDS", "0"),
        ("UPWELL_URL", "example.org"),
    ],
)
def test_an_invalid_setting_is_named_in_a_one_line_error(name, value):
    command = [sys.executable, "-m", "annotator", "health"]

    process = subprocess.run(command, env=os.environ | {name: value}, capture_output=True, text=True)

    (line,) = process.stderr.splitlines()
    assert (process.returncode, name in line) == (1, True)


@pytest.mark.django_db
@pytest.mark.parametrize("path", ["/login/", "/health/", "/no-such-page/"])
def test_responses_include_the_content_security_policy(client, path):
    assert client.get(path).headers["Content-Security-Policy"] == (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
        "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    )
