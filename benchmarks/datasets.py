"""Load the public data sets from the directory that the `DATA` environment variable names."""

import csv
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import platformdirs

from classifier.encoder import Vectors, dequantize_vectors, load_encoder, quantize_vectors

DATA_DIRECTORY = Path(os.environ.get("DATA", "../shared/data"))
CACHE_DIRECTORY = platformdirs.user_cache_path("upwell") / "benchmarks"
HUMAID_EVENTS = (
    "california_wildfires_2018",
    "cyclone_idai_2019",
    "hurricane_harvey_2017",
    "hurricane_maria_2017",
    "kaikoura_earthquake_2016",
)


def read_table(relative_path: str) -> list[dict[str, str]]:
    """Return the rows of the CSV file at `relative_path`, such as `fire16/tweets.csv`."""
    with (DATA_DIRECTORY / relative_path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, skipinitialspace=True))


def load_vectors(texts: Sequence[str]) -> Vectors:
    """Return the default encoder's (text_count, dimension) embeddings of `texts`, cached on disk."""
    path = CACHE_DIRECTORY / f"{hashlib.sha256(repr(list(texts)).encode()).hexdigest()}.npy"
    if not path.exists():
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        np.save(path, quantize_vectors(load_encoder().encode(texts)))
    return dequantize_vectors(np.load(path))
