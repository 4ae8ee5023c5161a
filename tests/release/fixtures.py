"""Access to the fixtures of release e6229b1, and comparison with its results."""

import json
import lzma
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.stack.site import ROOT, Site

FIXTURE_DIRECTORY = Path(__file__).parent / "format_1"
EXPECTED = json.loads(lzma.decompress((FIXTURE_DIRECTORY / "expected.json.xz").read_bytes()))
# The encoder's quantised arithmetic differs slightly between processors.
SCORE_TOLERANCE = 0.02


class ReleaseSite(Site):
    """An installation that holds the release's data, and whose client has the release's credentials."""

    program = (sys.executable, "-m", "annotator")

    def __init__(self, directory, release_files, **environment):
        super().__init__(directory, PYTHONPATH=str(ROOT), **environment)
        self.credentials = json.loads((release_files / "credentials.json").read_text())

    def call_project_api(self, project_slug, path, body=None):
        self.http.headers["Authorization"] = f"Bearer {self.credentials['tokens'][project_slug]}"
        return self.call_api(path, body)

    def submit_form(self, path, **fields):
        self.http.get(path).raise_for_status()
        response = self.http.post(path, data=fields, headers={"X-CSRFToken": self.http.cookies["csrftoken"]})
        assert response.status_code == 302, response.text


@contextmanager
def serve_release_data(source, directory, release_files, **environment):
    """Yield a logged-in site with no worker. `source` is "data_directory" or "backup"."""
    with ReleaseSite(directory, release_files, **environment) as site:
        if source == "data_directory":
            shutil.copytree(release_files / "data_directory", site.environment["UPWELL_HOME"])
        else:
            site.run("restore", release_files / "upwell.backup")
        site.spawn("serve", "--port", str(site.port), "--no-worker")
        site.wait_until_healthy(workers=0)
        if source == "data_directory":
            site.http.cookies.set("sessionid", site.credentials["session_key"])
        else:
            site.submit_form("/login/", username="administrator", password=site.credentials["password"])
        yield site


def assert_matches(actual, expected, *, tolerance=1e-9, path="$"):
    """Assert equality of two JSON values, except that objects in `actual` may have more keys."""
    if isinstance(expected, dict):
        assert expected.keys() <= actual.keys(), path
        for key, value in expected.items():
            assert_matches(actual[key], value, tolerance=tolerance, path=f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, value in enumerate(expected):
            assert_matches(actual[index], value, tolerance=tolerance, path=f"{path}[{index}]")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, abs=tolerance), path
    else:
        assert actual == expected, path
