"""The release's API is still offered, and the examples of its documentation and of today's run."""

import csv
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from tests.release.fixtures import FIXTURE_DIRECTORY, serve_release_data
from tests.stack.site import ROOT

DOCUMENTS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), FIXTURE_DIRECTORY / "examples.md"]
DOCUMENTED_ADDRESS = "127.0.0.1:8000"


def find_examples(language, substring=""):
    """Return a pytest parameter for each distinct code block in `language` that contains `substring`."""
    example_ids = {}
    for path in DOCUMENTS:
        blocks = re.findall(rf"^```{language}\n(.*?)^```", path.read_text(), re.DOTALL | re.MULTILINE)
        for index, code in enumerate(blocks):
            example_ids.setdefault(code, f"{path.name}-{index}")
    return [pytest.param(code, id=name) for code, name in example_ids.items() if substring in code]


def get_schema_entries(node, components, path=()):
    """Return the path of every property, type and enum value in a JSON schema, whatever its title."""
    if "$ref" in node:
        return get_schema_entries(components[node["$ref"].rpartition("/")[2]], components, path)
    entries = {(*path, f"enum={value}") for value in node.get("enum", [])}
    if "type" in node:
        entries.add((*path, f"type={node['type']}"))
    children = [((*path, name), child) for name, child in node.get("properties", {}).items()]
    children += [(path, child) for child in node.get("anyOf", []) + node.get("allOf", [])]
    children += [
        ((*path, key), node[key])
        for key in ("items", "additionalProperties")
        if isinstance(node.get(key), dict)
    ]
    for child_path, child in children:
        entries |= {child_path, *get_schema_entries(child, components, child_path)}
    return entries


def get_api_entries(openapi):
    """Return every operation of an OpenAPI document, with its parameters, statuses and JSON keys."""
    schemas = {}
    for url, operations in openapi["paths"].items():
        for method, operation in operations.items():
            for parameter in operation.get("parameters", []):
                schemas[method, url, parameter["in"], parameter["name"]] = parameter["schema"]
            for name, body in {"request": operation.get("requestBody", {}), **operation["responses"]}.items():
                schemas[method, url, name] = (
                    body.get("content", {}).get("application/json", {}).get("schema", {})
                )
    components = openapi["components"]["schemas"]
    return set(schemas).union(*(get_schema_entries(node, components, path) for path, node in schemas.items()))


@pytest.fixture(scope="module")
def api_site(release_files, tmp_path_factory):
    with serve_release_data("data_directory", tmp_path_factory.mktemp("site"), release_files) as site:
        yield site


@pytest.fixture
def example_variables(release_files):
    """Values for the variables that the Python examples use without defining them."""
    with (release_files / "flood.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    labelled_rows = [row for row in rows if row["labels"]]
    class_names = ["Water and food", "Shelter", "Medical needs"]
    return {
        "texts": [row["text"] for row in labelled_rows],
        "labels": np.array(
            [[name in row["labels"] for name in class_names] for row in labelled_rows], np.int8
        ),
        "stream": [row["text"] for row in rows if not row["labels"]],
    }


def test_every_path_parameter_and_json_key_of_the_release_is_offered(api_site):
    expected_entries = get_api_entries(json.loads((FIXTURE_DIRECTORY / "openapi.json").read_text()))
    assert ("post", "/api/v1/classify", "request", "texts") in expected_entries
    assert expected_entries - get_api_entries(api_site.http.get("/api/openapi.json").json()) == set()


@pytest.mark.parametrize("code", find_examples("python"))
def test_python_example_runs(code, example_variables, release_files, api_site, tmp_path, monkeypatch):
    shutil.copy(release_files / "standard.npz", tmp_path / "flood.npz")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TOKEN", token := api_site.credentials["tokens"]["flood"])
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    code = code.replace(DOCUMENTED_ADDRESS, f"127.0.0.1:{api_site.port}")
    exec(compile(code, "example", "exec"), {"__name__": "__main__", "TOKEN": token, **example_variables})


@pytest.mark.parametrize("code", find_examples("sh", f"{DOCUMENTED_ADDRESS}/api/v1/"))
def test_api_example_gets_no_error(code, api_site, tmp_path):
    # curl reads this file, and then exits with an error for a status of 400 or more.
    (tmp_path / ".curlrc").write_text("fail-with-body\nnoproxy = 127.0.0.1\n")
    result = subprocess.run(
        ["bash", "-euc", code.replace(DOCUMENTED_ADDRESS, f"127.0.0.1:{api_site.port}")],
        env=os.environ | {"TOKEN": api_site.credentials["tokens"]["flood"], "CURL_HOME": str(tmp_path)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.startswith("{")
