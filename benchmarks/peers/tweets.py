"""The sample that every tool imports: 50,000 CrisisLex tweets, 5,000 labelled with their information type."""

import csv
import io
import random
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from benchmarks import datasets

TWEET_COUNT, LABELLED_COUNT = 50_000, 5_000
CLASSES = (
    "Affected individuals",
    "Caution and advice",
    "Donations and volunteering",
    "Infrastructure and utilities",
    "Other Useful Information",
    "Sympathy and support",
)
SEARCH_TERMS = (
    "flood",
    "water",
    "rescue",
    "bridge",
    "donate",
    "hospital",
    "evacuated",
    "missing",
    "power",
    "shelter",
)


class Tweet(NamedTuple):
    tweet_id: str
    text: str
    label: str


@cache
def load_tweet_sample() -> list[Tweet]:
    fields_by_id = {}
    for path in sorted((datasets.DATA_DIRECTORY / "crisislex").glob("*.csv")):
        for row in datasets.read_table(f"crisislex/{path.name}"):
            tweet_id, text, *_ = row.values()
            fields_by_id.setdefault(tweet_id.strip("'"), (text, row.get("Information Type", "")))
    rows = [Tweet(tweet_id, *fields) for tweet_id, fields in fields_by_id.items()]
    random.Random(0).shuffle(rows)
    rows = rows[:TWEET_COUNT]
    labelled_ids = set([row.tweet_id for row in rows if row.label in CLASSES][:LABELLED_COUNT])
    return [row if row.tweet_id in labelled_ids else row._replace(label="") for row in rows]


def encode_csv(rows: Iterable[Tweet]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer).writerows([Tweet._fields, *rows])
    return buffer.getvalue().encode()
