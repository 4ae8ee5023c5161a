"""Each entry point in a new process, with an empty home directory and no inherited opt-out variable."""

import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from classifier.encoder import DEFAULT_ENCODER, load_encoder, resolve_model_file

ROOT = Path(__file__).parents[1]


@pytest.fixture
def home_directory(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def run_python(tmp_path, home_directory):
    def run_process(*arguments, **variables):
        environment = {"HOME": str(home_directory), "UPWELL_HOME": str(tmp_path / "data")} | variables
        result = subprocess.run(
            [sys.executable, *arguments], env=environment, cwd=ROOT, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run_process


@pytest.fixture
def model_hub():
    """A local model hub that records each request and has no files."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append((self.path, self.headers["User-Agent"]))
            self.send_error(404)

        do_HEAD = do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("arguments", "imports"),
    [((), ""), ((), "import detector.detect; "), (("manage.py", "shell", "-v0"), "")],
    ids=["classifier", "detector", "application"],
)
def test_encoding_writes_nothing_to_the_home_directory(run_python, home_directory, arguments, imports):
    load_encoder()
    encoder_directory = str(Path(resolve_model_file(DEFAULT_ENCODER, ["tokenizer.json"])).parent)
    code = (
        f"from classifier.encoder import Encoder; print(Encoder({encoder_directory!r}).encode(['a']).shape)"
    )

    assert run_python(*arguments, "-c", imports + code) == "(1, 384)\n"
    assert list(home_directory.rglob("*")) == []


def test_a_download_requests_only_the_file_and_reports_only_client_versions(run_python, model_hub):
    code = (
        "from contextlib import suppress\n"
        "from classifier.encoder import EncoderUnavailable, resolve_model_file\n"
        "with suppress(EncoderUnavailable): resolve_model_file('example/encoder', ['model.onnx'])"
    )

    run_python("-c", code, HF_ENDPOINT=f"http://127.0.0.1:{model_hub.server_port}")

    assert {path for path, _ in model_hub.requests} == {"/example/encoder/resolve/main/model.onnx"}
    products = {
        part.partition("/")[0] for _, user_agent in model_hub.requests for part in user_agent.split("; ")
    }
    assert products == {"unknown", "hf_hub", "python"}
