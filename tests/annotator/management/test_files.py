import io
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from annotator.models.projects import Project
from annotator.models.tweets import Tweet
from annotator.services.projects import lifecycle
from tests.file_builders import export_columns, parse_csv


@pytest.fixture
def run_upwell(db, tmp_path, monkeypatch):
    """Return a function that writes `files` (`a_csv` as a.csv), runs `command` and parses its JSON output."""
    monkeypatch.chdir(tmp_path)

    def run_command(command, **files):
        for name, content in files.items():
            Path(name.replace("_", ".")).write_text(content, encoding="utf-8")
        stdout = io.StringIO()
        call_command(*command.split(), "--json", stdout=stdout, stderr=io.StringIO())
        return json.loads(stdout.getvalue())

    return run_command


def test_import_creates_the_project_and_reports_each_file(run_upwell):
    result = run_upwell(
        "import Quake a.csv b.jsonl --classes c.csv --single-label",
        a_csv="id,text,labels\n1,a,Water\n2,,Water\n",
        b_jsonl='{"id": 1, "text": "a"}\n{"id": 3, "text": "b", "labels": ["roads"]}\n',
        c_csv="name,description\nwater,To drink\n",
    )
    assert (result["added"], result["already_present"]) == (2, 1)
    assert result["rejected"] == [{"line": 3, "reason": "It has no text.", "file": "a.csv"}]
    project = lifecycle.get_project("Quake")
    assert list(project.classes.values_list("name", "description")) == [("water", "To drink"), ("roads", "")]
    assert export_columns(project, "labels unknown") == [("water", ""), ("roads", "")]
    assert not project.multi_label


def test_a_name_that_is_not_unicode_finds_its_project_again(run_upwell):
    run_upwell("import Caf\udce9 a.csv", a_csv="text\na\n")
    assert run_upwell("import Caf\udce9 a.csv")["already_present"] == 1


def test_a_backup_does_not_replace_a_pipe(run_upwell):
    os.mkfifo("pipe")
    with pytest.raises(CommandError, match="not a place for a file"):
        run_upwell("backup pipe --force")


def test_a_notice_names_the_option_that_adds_the_labels(run_upwell):
    [notice] = run_upwell("import Quake a.csv", a_csv="id,text,Topic\n1,a,Water\n")["notices"]
    assert notice.endswith("(--labels-column)")
    assert run_upwell("import Quake a.csv --labels-column topic")["labelled"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("good.csv missing.csv", "missing.csv: The file cannot be opened: No such file"),
        ("good.csv dates.csv", r"dates.csv: Dates such as .* \(--date-order\)"),
        ("good.csv --classes dates.csv", "dates.csv: The table needs a column “name”"),
        ("ids.csv", "ids.csv: It has ids and labels, but no column of text"),
        ("empty.csv", "empty.csv: The file holds no tweet that can be read. Line 2: It has no text"),
        ("good.csv --follow", "--follow reads standard input"),
    ],
)
def test_invalid_input_names_its_file_and_creates_nothing(run_upwell, arguments, message):
    files = {"good_csv": "text\na\n", "dates_csv": "text,date\na,01/02/2020\n"}
    with pytest.raises(CommandError, match=message):
        run_upwell(
            f"import Quake {arguments}", **files, ids_csv="id,labels\n1,a\n", empty_csv="id,text\n1,\n"
        )
    assert not Project.objects.exists()


def test_export_takes_its_format_from_the_extension(run_upwell):
    run_upwell("import Quake a.csv", a_csv="id,text,labels\n1,=a,water\n")
    assert run_upwell("export Quake -o out.JSONL") == {"file": "out.JSONL", "exported": 1}
    assert json.loads(Path("out.JSONL").read_text())["labels"] == ["water"]
    run_upwell("export Quake -o out.csv")
    assert Path("out.csv").read_text().splitlines()[1].startswith("1,'=a,water,")
    for output, message in (
        ("out.doc", "does not end in"),
        ("no/out.csv", "does not exist"),
        ("m.npz", "no trained"),
        ("m.npz --sharing masked", "cannot be masked"),
    ):
        with pytest.raises(CommandError, match=message):
            run_upwell(f"export Quake -o {output}")
    assert sorted(path.name for path in Path().iterdir()) == ["a.csv", "out.JSONL", "out.csv"]


def test_predict_writes_a_row_for_each_row_and_stores_nothing(run_upwell, trained_project):
    content = "id,text,labels,split\n7,No drinking water,none;x,?\n8,,,\n7,Great football match today,,\n"
    result = run_upwell("predict Flood in.csv -o out.csv", in_csv=content)
    rows = parse_csv(Path("out.csv").read_bytes())
    assert list(rows[0]) == ["id", "text", "labels", "score:water", "score:shelter", "score:medical"]
    assert [(row["id"], row["labels"]) for row in rows] == [("7", "water"), ("8", ""), ("7", "none")]
    assert (result["rejected"], Tweet.objects.count()) == ([{"line": 3, "reason": "It has no text."}], 96)
    with pytest.raises(CommandError, match="would be overwritten"):
        run_upwell("predict Flood in.csv -o in.csv")
    with pytest.raises(CommandError, match="written as CSV"):
        run_upwell("predict Flood in.csv -o out.xlsx")


def test_predict_requires_a_model(run_upwell, project):
    with pytest.raises(CommandError, match="no trained model"):
        run_upwell("predict Flood in.csv -o out.csv", in_csv="text\na\n")


class MastodonStreamHandler(BaseHTTPRequestHandler):
    """Sends its second status only after the first is stored, with the connection still open."""

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.send_status(1)
        deadline = time.monotonic() + 20
        while not Tweet.objects.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        if Tweet.objects.exists():
            self.wfile.write(b":thump\n\nevent: delete\ndata: 99\n\n")
            self.send_status(2)
        connection.close()

    def send_status(self, number):
        status = {"id": str(number), "content": f"<p>Flood {number}</p>", "account": {"acct": "ana"}}
        self.wfile.write(f"event: update\ndata: {json.dumps(status)}\n\n".encode())


@pytest.mark.skipif(not shutil.which("curl"), reason="the recipe uses curl")
def test_follow_stores_a_mastodon_stream_as_it_arrives(transactional_db, run_upwell, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), MastodonStreamHandler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/api/v1/streaming/hashtag?tag=flood"
        with subprocess.Popen(["curl", "-sSN", "--noproxy", "*", url], stdout=subprocess.PIPE) as curl:
            monkeypatch.setattr(sys, "stdin", curl.stdout)
            result = run_upwell("import Flood - --follow")
    assert (result["added"], result["rejected"]) == (2, [])
    assert export_columns(lifecycle.get_project("Flood"), "id text author") == [
        ("1", "Flood 1", "ana"),
        ("2", "Flood 2", "ana"),
    ]


def test_follow_continues_after_an_invalid_line_and_imports_labels(run_upwell, monkeypatch):
    Path("feed").write_bytes(b'{"text": "a"}\n\xff\n{"text": "b", "labels": ["roads"]}')
    with Path("feed").open() as feed:
        monkeypatch.setattr(sys, "stdin", feed)
        result = run_upwell("import Flood - --follow")
    assert [row["line"] for row in result["rejected"]] == [2]
    assert export_columns(lifecycle.get_project("Flood"), "text labels") == [("a", ""), ("b", "roads")]


def test_follow_fails_if_the_feed_sends_an_error_but_keeps_its_posts(run_upwell, monkeypatch):
    Path("feed").write_text('{"text": "a"}\n{"error": "The access token expired"}\n{"text": "b"}\n')
    with Path("feed").open() as feed:
        monkeypatch.setattr(sys, "stdin", feed)
        with pytest.raises(CommandError, match="The access token expired"):
            run_upwell("import Flood - --follow")
    assert export_columns(lifecycle.get_project("Flood"), "text") == [("a",), ("b",)]


def test_a_file_of_only_deletions_removes_its_posts(run_upwell):
    run_upwell("import Flood a.csv", a_csv="id,text\n113456789012345678,a\n8,b\n")

    result = run_upwell(
        "import Flood b.jsonl", b_jsonl='{"event": "delete", "payload": "113456789012345678"}\n'
    )

    assert (result["deleted"], export_columns(lifecycle.get_project("Flood"), "id")) == (1, [("8",)])


def test_follow_reports_what_it_skips_and_assumes(run_upwell, monkeypatch):
    Path("feed").write_text('{"text": "a", "label": "x", "answer": "ignore"}\n{"text": "b", "label": -1}\n')
    with Path("feed").open() as feed:
        monkeypatch.setattr(sys, "stdin", feed)
        result = run_upwell("import Flood - --follow")
    assert (result["added"], result["labelled"]) == (2, 0)
    ignored_notice, minus_one_notice = result["notices"]
    assert ignored_notice.endswith("ignored or judge no class: 1.")
    assert minus_one_notice.endswith("(--minus-one-is-class)")
