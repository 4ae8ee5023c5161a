"""Upwell, installed by the README's command and used outside the checkout."""

import csv
import os
import re
import subprocess
import zipfile

import pytest
from uv import find_uv_bin

from tests.stack.site import ROOT, SAMPLE, Site

pytestmark = pytest.mark.wheel


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("wheel")
    subprocess.run([find_uv_bin(), "build", "--wheel", "-o", output_directory, ROOT], check=True)
    (path,) = output_directory.glob("*.whl")
    return path


def install_upwell(source, directory):
    """Run the README's install command on `source` in `directory`, and return the executable's path."""
    arguments = re.search(r"^uv (tool install .*?) \. ", (ROOT / "README.md").read_text(), re.MULTILINE)[1]
    subprocess.run(
        [find_uv_bin(), *arguments.split(), source, "--constraints", ROOT / "requirements.txt"],
        env=os.environ | {"UV_TOOL_DIR": str(directory / "tools"), "UV_TOOL_BIN_DIR": str(directory / "bin")},
        cwd=directory,
        check=True,
    )
    return str(directory / "bin" / "upwell")


def test_the_wheel_holds_only_the_three_packages(wheel):
    with zipfile.ZipFile(wheel) as archive:
        packages = {name.partition("/")[0] for name in archive.namelist() if ".dist-info" not in name}
    assert packages == {"annotator", "classifier", "detector"}


@pytest.mark.parametrize("source", [str(ROOT), f"git+{ROOT.as_uri()}"], ids=["path", "git"])
def test_the_install_command_accepts_a_path_and_a_git_url(tmp_path, source):
    with Site(tmp_path / "elsewhere") as site:
        site.program = (install_upwell(source, tmp_path),)
        report = site.json("import", "p", SAMPLE / "tweets.csv", "--classes", SAMPLE / "classes.csv")
        assert report["added"] == 726


def test_the_installed_command_imports_trains_detects_predicts_and_serves(tmp_path, wheel):
    with Site(tmp_path / "elsewhere") as site:
        site.program = (install_upwell(wheel, tmp_path),)
        assert (
            site.json("import", "p", SAMPLE / "tweets.csv", "--classes", SAMPLE / "classes.csv")["added"]
            == 726
        )
        assert site.json("train", "p")["live"]
        assert len(site.json("detect", "p")["proposals"][0]["tweets"]) == 20
        (site.directory / "new.csv").write_text("text\nWe are on the roof and need a boat\n")
        site.run("predict", "p", "new.csv", "-o", "out.csv")
        assert [row["labels"] for row in csv.DictReader((site.directory / "out.csv").open())] == ["Rescue"]

        site.spawn("demo", "--port", str(site.port))
        site.wait_until_healthy(workers=1)
        name, password = re.search(r"(demo-analyst) +password (\S+)", site.read_log()).groups()
        site.http.get("/login/")
        form = {"username": name, "password": password, "csrfmiddlewaretoken": site.http.cookies["csrftoken"]}
        assert site.http.post("/login/", data=form).status_code == 302
        page = site.http.get("/p/cyclone-ondrel/runs/1/").raise_for_status().text
        static_urls = re.findall(r'"(/static/[^"]+)"', page)
        assert any("plotly" in url for url in static_urls)
        assert {site.http.get(url).status_code for url in static_urls} == {200}
        assert site.http.get("/p/p/").status_code == 404
