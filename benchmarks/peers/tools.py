"""One adapter per tool. Each performs the same operations with the requests that its own pages send."""

import compileall
import csv
import io
import json
import re
import secrets
import zipfile
from pathlib import Path

from benchmarks.peers.environments import install_peer
from benchmarks.peers.tweets import CLASSES, TWEET_COUNT, encode_csv, load_tweet_sample
from benchmarks.serving import PASSWORD, REPOSITORY_ROOT, Server, UpwellServer, wait_until

PAGE_SIZE = 50


def count_csv_rows(content: bytes) -> int:
    return sum(1 for _ in csv.DictReader(io.StringIO(content.decode(), newline="")))


class Upwell(UpwellServer):
    name = "Upwell"
    labelling_path = "/p/bench/desk/"

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        # The peers are installed with bytecode too.
        for package in ("annotator", "classifier", "detector"):
            compileall.compile_dir(REPOSITORY_ROOT / package, quiet=1)

    def create_project(self) -> None:
        self.create_administrator()
        self.post("/new/", data={"name": "bench", "multi_label": "several", "time_zone": "UTC"})
        self.csv_content = encode_csv(load_tweet_sample())
        self.wait_until_idle()

    def import_tweets(self) -> None:
        response = self.post("/p/bench/imports/", files={"file": ("tweets.csv", self.csv_content)})
        import_url = response.headers["Location"]
        self.post(import_url)
        wait_until(lambda: f"<dd>{TWEET_COUNT:,}</dd>" in self.get(import_url).text, 120, poll_interval=0.1)

    def prepare_labelling(self) -> None:
        """Train a live model, so that pages include predictions and suggestions as they do in real use."""
        self.post("/p/bench/runs/start/", data={"method": "standard", "seed": 0})
        wait_until(lambda: "Teach the model" in self.get("/p/bench/").text, poll_interval=1)
        self.wait_until_idle()
        self.class_ids = sorted(
            {int(class_id) for class_id in re.findall(r"\?class=(\d+)", self.get("/p/bench/").text)}
        )
        self.current_tweet = self.post("/p/bench/desk/next/", json={}).json()["tweets"][0]

    def save_and_fetch_next(self) -> None:
        command = {"kind": "label", "tweet": self.current_tweet["id"], "queue": self.current_tweet["queue"]}
        command |= {"yes": self.class_ids[:2], "shown": self.class_ids, "token": secrets.token_hex(8)}
        self.current_tweet = self.post("/p/bench/desk/next/", json={"move": command}).json()["tweets"][0]

    def fetch_list_page(self, word: str = "", class_index: int | None = None) -> int:
        """Fetch the first page of tweets that match `word` and `class_index`, and return its tweet count."""
        class_filter = {} if class_index is None else {"class": self.class_ids[class_index]}
        return self.get("/p/bench/tweets/", q=word, **class_filter).text.count('class="tweet-text"')

    def export_csv(self) -> bytes:
        return self.post("/p/bench/exports/", data={"format": "csv", "sharing": "full"}).content


class Doccano(Server):
    name = "doccano"
    labelling_path = "/projects/1/text-classification?page=1"

    def __init__(self, directory: Path) -> None:
        super().__init__(
            directory,
            DOCCANO_HOME=str(directory),
            DATABASE_URL=f"sqlite:///{directory}/db.sqlite3",
            MEDIA_ROOT=str(directory / "media"),
            DJANGO_SETTINGS_MODULE="config.settings.production",
            STANDALONE="True",
            SECRET_KEY=secrets.token_hex(32),
        )
        self.bin_directory = install_peer("doccano")

    def start(self) -> None:
        executable = self.bin_directory / "doccano"
        self.run_command(executable, "init")
        self.run_command(executable, "createuser", "--username", "admin", "--password", PASSWORD)
        self.spawn_process(executable, "task")
        (backend_directory,) = self.bin_directory.parent.glob("lib/*/site-packages/backend")
        self.spawn_process(
            self.bin_directory / "gunicorn",
            "-b",
            f"127.0.0.1:{self.port}",
            "-w",
            2,
            "config.wsgi",
            cwd=backend_directory,
        )
        wait_until(lambda: self.http_client.get("/").is_success)

    def create_project(self) -> None:
        self.post("/v1/auth/login/", json={"username": "admin", "password": PASSWORD})
        project_type = {"project_type": "DocumentClassification", "resourcetype": "TextClassificationProject"}
        self.post("/v1/projects", json={"name": "bench", "description": "bench", **project_type})
        self.csv_content = encode_csv(load_tweet_sample())
        wait_until(lambda: " ready." in self.log_path.read_text())

    def _run_task(self, path: str, **body: object) -> str:
        task_id = self.post(f"/v1/projects/1/{path}", json=body).json()["task_id"]
        wait_until(lambda: self.get(f"/v1/tasks/status/{task_id}").json()["ready"], poll_interval=0.1)
        return task_id

    def import_tweets(self) -> None:
        files = {"filepond": ("tweets.csv", self.csv_content)}
        upload_id = self.post("/v1/fp/process/", data={"filepond": "{}"}, files=files).text
        csv_options = {"column_data": "text", "column_label": "label", "encoding": "utf_8", "delimiter": ","}
        self._run_task(
            "upload", uploadIds=[upload_id], format="CSV", task="DocumentClassification", **csv_options
        )

    def prepare_labelling(self) -> None:
        self.class_ids = [category["id"] for category in self.get("/v1/projects/1/category-types").json()]
        self.offset = -1
        self._fetch_next_tweet()

    def _fetch_next_tweet(self) -> None:
        """Fetch the tweet at the next offset; doccano's query for the next unconfirmed one is far slower."""
        self.offset += 1
        response = self.get("/v1/projects/1/examples", limit=1, offset=self.offset)
        self.current_tweet = response.json()["results"][0]
        self.current_class_ids = [
            label["label"] for label in self.get(self._get_example_path("categories")).json()
        ]

    def _get_example_path(self, resource: str) -> str:
        return f"/v1/projects/1/examples/{self.current_tweet['id']}/{resource}"

    def save_and_fetch_next(self) -> None:
        unused_ids = [class_id for class_id in self.class_ids if class_id not in self.current_class_ids]
        for class_id in unused_ids[:2]:
            self.post(self._get_example_path("categories"), json={"label": class_id})
        self.post(self._get_example_path("states"), json={})
        self._fetch_next_tweet()

    def fetch_list_page(self, word: str = "", class_index: int | None = None) -> int:
        class_filter = {} if class_index is None else {"label": CLASSES[class_index]}
        response = self.get("/v1/projects/1/examples", limit=PAGE_SIZE, offset=0, q=word, **class_filter)
        return len(response.json()["results"])

    def export_csv(self) -> bytes:
        task_id = self._run_task("download", format="CSV", exportApproved=False)
        archive = zipfile.ZipFile(io.BytesIO(self.get("/v1/projects/1/download", taskId=task_id).content))
        return archive.read("admin.csv")


class LabelStudio(Server):
    name = "Label Studio"
    # Only its API is used, because one of its pages makes the server send an outbound request.
    labelling_path = ""

    def __init__(self, directory: Path) -> None:
        super().__init__(
            directory,
            LABEL_STUDIO_BASE_DATA_DIR=str(directory),
            COLLECT_ANALYTICS="false",
            SENTRY_DSN="",
            FRONTEND_SENTRY_DSN="",
            LATEST_VERSION_CHECK="false",
            FEATURE_FLAGS_OFFLINE="true",
        )
        self.bin_directory = install_peer("label-studio")

    def start(self) -> None:
        token = secrets.token_hex(20)
        self.spawn_process(
            *(self.bin_directory / "label-studio", "start", "--no-browser", "--internal-host", "127.0.0.1"),
            *("--port", self.port, "--username", "admin@example.org", "--password", PASSWORD),
            *("--enable-legacy-api-token", "--user-token", token),
        )
        self.http_client.headers["Authorization"] = f"Token {token}"
        wait_until(lambda: self.http_client.get("/api/projects").is_success)

    def create_project(self) -> None:
        choices = "".join(f'<Choice value="{name}"/>' for name in CLASSES)
        config = (
            '<View><Text name="text" value="$text"/>'
            f'<Choices name="label" toName="text" choice="multiple">{choices}</Choices></View>'
        )
        self.post("/api/projects", json={"title": "bench", "label_config": config})
        # Label Studio imports labels only from JSON. The unlabelled tweets import faster as CSV.
        labelled_tasks = [
            {
                "data": {"tweet_id": row.tweet_id, "text": row.text},
                "annotations": [self._build_annotation(row.label)],
            }
            for row in load_tweet_sample()
            if row.label
        ]
        unlabelled_csv = encode_csv(row for row in load_tweet_sample() if not row.label)
        self.import_files = {"labelled.json": json.dumps(labelled_tasks).encode(), "rest.csv": unlabelled_csv}

    def _build_annotation(self, *class_names: str) -> dict[str, object]:
        return {
            "result": [
                {
                    "from_name": "label",
                    "to_name": "text",
                    "type": "choices",
                    "value": {"choices": class_names},
                }
            ]
        }

    def import_tweets(self) -> None:
        for name, content in self.import_files.items():
            self.post("/api/projects/1/import", files={name: (name, content)})

    def prepare_labelling(self) -> None:
        assert self.get("/api/projects/1").json()["task_number"] == TWEET_COUNT
        self.current_tweet = self.get("/api/projects/1/next").json()

    def save_and_fetch_next(self) -> None:
        self.post(
            f"/api/tasks/{self.current_tweet['id']}/annotations", json=self._build_annotation(*CLASSES[:2])
        )
        self.current_tweet = self.get("/api/projects/1/next").json()

    def fetch_list_page(self, word: str = "", class_index: int | None = None) -> int:
        filter_values = {
            "data.text": word,
            "annotations_results": "" if class_index is None else CLASSES[class_index],
        }
        filters = [
            {"filter": f"filter:tasks:{field}", "operator": "contains", "type": "String", "value": value}
            for field, value in filter_values.items()
            if value
        ]
        query = json.dumps({"filters": {"conjunction": "and", "items": filters}})
        response = self.get("/api/tasks", project=1, page=1, page_size=PAGE_SIZE, query=query)
        return len(response.json()["tasks"])

    def export_csv(self) -> bytes:
        return self.get("/api/projects/1/export", exportType="CSV", download_all_tasks="true").content


type Tool = Upwell | Doccano | LabelStudio
