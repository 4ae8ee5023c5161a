import re

import pytest

from tests.stack.servers import wait_until
from tests.stack.site import Site

pytestmark = pytest.mark.stack


def test_the_first_serve_prints_a_setup_link_and_accepts_only_local_host_names(embedded):
    embedded.start()
    link = re.search(r"one-time link: (\S+)", embedded.read_log())[1]
    assert 'name="password1"' in embedded.http.get(link).text
    assert embedded.http.get("/login/", headers={"Host": "elsewhere.example"}).status_code == 400
    assert (embedded.directory / "home").stat().st_mode & 0o077 == 0


def test_serving_on_all_interfaces_prints_a_warning(embedded):
    embedded.spawn("serve", "--host", "0.0.0.0", "--port", str(embedded.port), "--no-worker")
    embedded.wait_until_healthy(workers=0)
    assert embedded.http.get("/login/", headers={"Host": "field-laptop:8000"}).status_code == 200
    assert "Nothing is encrypted" in wait_until(embedded.read_log)


def test_behind_tls_the_deployment_check_is_clean_and_cookies_are_secure(tmp_path):
    with Site(tmp_path, UPWELL_URL="https://upwell.example.org") as site:
        assert "no issues" in site.run("check", "--deploy", "--fail-level", "WARNING").stdout
        site.start_web()
        page = site.http.get("/login/", headers={"Host": "upwell.example.org"})
        assert page.status_code == 200
        assert "Secure" in page.headers["Set-Cookie"]
        assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
