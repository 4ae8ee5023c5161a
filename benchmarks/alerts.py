"""Measure the urgency score on TREC-IS, and the time from a posted tweet to a rule's notification."""

import re
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.datasets import load_vectors, read_table
from benchmarks.serving import UpwellServer, wait_until
from benchmarks.tables import print_table_header, print_table_row
from classifier.encoder import load_encoder
from classifier.urgency.model import UrgencyModel
from tests.stand_in_receivers import run_receiver

# The method and its constants were chosen on the development events only.
EVENTS = {
    "development": ("daytonOhioShooting2020", "hurricaneBarry2020"),
    "held out": ("indonesiaEarthquake2020", "typhoonKrosa2020"),
}
FEEDBACK_COUNT = 50
# The rate limit lets this many messages through at once.
TWEET_COUNT = 5
RULE_QUERIES = {"Words": "q=trapped", "May be urgent": "urgent=likely"}


def measure_event(event: str) -> list[float]:
    """Return the AUCs from words alone, with the encoder, and on the rest before and after feedback."""
    rows = read_table(f"trecis/{event}.csv")
    texts = np.array([row["text"] for row in rows], object)
    urgent_mask = np.array([row["priority"].lower() in ("high", "critical") for row in rows])
    vectors, vector_mask = load_vectors(list(texts)), np.ones(len(rows), bool)
    prior = UrgencyModel(load_encoder())
    prior_scores = scores = prior.predict(list(texts), vector_mask, vectors)
    # As on the overview, the team answers for the likeliest tweets, and the list is ranked again.
    answered_mask = np.zeros(len(rows), bool)
    while answered_mask.sum() < FEEDBACK_COUNT:
        answered_mask[np.argsort(np.where(answered_mask, 1, -scores))[:10]] = True
        answers = (column[answered_mask] for column in (vector_mask, vectors, urgent_mask))
        scores = prior.fit(list(texts[answered_mask]), *answers).predict(list(texts), vector_mask, vectors)
    return [
        roc_auc_score(urgent_mask, UrgencyModel().predict(list(texts), ~vector_mask, vectors[:0])),
        roc_auc_score(urgent_mask, prior_scores),
        roc_auc_score(urgent_mask[~answered_mask], prior_scores[~answered_mask]),
        roc_auc_score(urgent_mask[~answered_mask], scores[~answered_mask]),
    ]


def print_urgency_table() -> None:
    columns = ("Words alone", "With the encoder", "Unanswered, before", f"After {FEEDBACK_COUNT} answers")
    print_table_header("AUC for high or critical priority", "Event", *columns)
    for part, events in EVENTS.items():
        rows = {event: measure_event(event) for event in events}
        rows[f"**Mean, {part}**"] = np.mean(list(rows.values()), axis=0).tolist()
        for name, values in rows.items():
            print_table_row(name, *(f"{value:.3f}" for value in values))


def measure_latencies(server: UpwellServer, name: str, query: str) -> list[float]:
    """Add a project with one rule, and return the seconds from each POST of a tweet to its notification."""
    project_path = server.post(
        "/new/", data={"name": name, "time_zone": "UTC", "multi_label": "several"}
    ).headers["Location"]
    token_page = server.post(f"{project_path}tokens/", data={"name": "feed", "role": "administrator"})
    headers = {"Authorization": f"Bearer {re.findall(r'upw_[\w-]+', token_page.text)[0]}"}
    with run_receiver() as receiver:
        fields = {"name": "Stand-in", "url": f"json://{receiver.address}"}
        server.post(f"{project_path}alerts/destinations/new/", data=fields)
        id = re.findall(r"destinations/(\d+)/", server.get(f"{project_path}alerts/").text)[0]
        fields = {"action": "allow", "allow_private_address": "on"}
        server.post(f"{project_path}alerts/destinations/{id}/", data=fields)
        server.post(f"{project_path}alerts/rules/new/?{query}", data={"name": name, "destinations": id})
        latencies = []
        for index in range(TWEET_COUNT):
            tweet = {
                "id": str(index),
                "text": f"{index + 2} children trapped in a collapsed house, send rescue",
            }
            start_time = time.perf_counter()
            server.http_client.post(
                "/api/v1/tweets", json={"tweets": [tweet]}, headers=headers
            ).raise_for_status()
            wait_until(lambda: len(receiver.messages) > len(latencies), 60, 0.005)
            latencies.append(time.perf_counter() - start_time)
            time.sleep(1)
    return latencies


def print_latency_table() -> None:
    print_table_header("Seconds from a posted tweet to its notification", "Rule", "Median", "Slowest")
    with tempfile.TemporaryDirectory() as directory, UpwellServer(Path(directory)) as server:
        server.start()
        server.create_administrator()
        wait_until(lambda: server.get("/health/").json()["workers"])
        for name, query in RULE_QUERIES.items():
            latencies = measure_latencies(server, name, query)
            print_table_row(name, f"{np.median(latencies):.2f}", f"{max(latencies):.2f}")


if __name__ == "__main__":
    print_urgency_table()
    print_latency_table()
