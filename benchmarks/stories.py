"""Measure story grouping on model-labelled pairs of tweets, and its speed.

`story_pairs.csv` holds tweet ids and a model's judgement of whether both report the same thing. `--sample`
prints the pairs to judge, shuffled and without the grouping's answer. They come from files that were not used
to choose the thresholds.
"""

import argparse
import csv
import random
import time
from collections import defaultdict
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.datasets import read_table
from benchmarks.tables import print_table_header, print_table_row
from classifier.text import compute_text_hash, extract_body
from detector.stories import StoryIndex
from detector.story_features import extract_features

PAIRS_PATH = Path(__file__).with_name("story_pairs.csv")
EVENT_PATHS = {"FIRE16": "fire16/stream.csv", "Idai": "humaid/cyclone_idai_2019/tweets.csv"}
SAMPLE_SIZE = 40
# Character n-gram similarity below which a tweet's nearest neighbour is too unlike it to be worth judging.
MIN_NEIGHBOUR_SIMILARITY = 0.4


def load_texts(event: str) -> dict[str, str]:
    """Return the distinct texts of `event` by tweet id, in the order of posting."""
    rows = sorted(read_table(EVENT_PATHS[event]), key=lambda row: int(row["id"]))
    rows_by_hash = {compute_text_hash(row["text"]): row for row in reversed(rows)}
    return {row["id"]: row["text"] for row in sorted(rows_by_hash.values(), key=lambda row: int(row["id"]))}


def assign_stories(texts: dict[str, str]) -> dict[str, int]:
    """Return the story id of each tweet id. The files have no times, so no time limit applies."""
    index, features = StoryIndex(), {id: extract_features(text, 0) for id, text in texts.items()}
    for tweet_features in features.values():
        index.count_terms(tweet_features)
    return {id: index.assign_story(features[id], int(id)) for id in texts}


def sample_pairs(texts: dict[str, str]) -> list[tuple[str, str, str]]:
    """Return (stratum, id, id): tweets with a random member of their story, or with their nearest neighbour.

    The first stratum estimates precision. The second does not depend on the grouping, and estimates recall.
    """
    rng, ids, story_ids, members = random.Random(0), list(texts), assign_stories(texts), defaultdict(list)
    for id in ids:
        members[story_ids[id]].append(id)
    pairs = [
        ("grouped", id, rng.choice([other for other in members[story_ids[id]] if other != id]))
        for id in rng.sample([id for id in ids if len(members[story_ids[id]]) > 1], SAMPLE_SIZE)
    ]
    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4)).fit_transform(
        map(extract_body, texts.values())
    )
    for row in rng.sample(range(len(ids)), len(ids)):
        similarities = (vectors @ vectors[[row]].T).toarray().ravel()
        similarities[row] = 0
        if similarities.max() >= MIN_NEIGHBOUR_SIMILARITY:
            pairs.append(("neighbour", ids[row], ids[similarities.argmax()]))
        if len(pairs) == 2 * SAMPLE_SIZE:
            break
    return rng.sample(pairs, len(pairs))


def print_results() -> None:
    with PAIRS_PATH.open(newline="") as file:
        pairs = list(csv.DictReader(file))
    columns = (
        "Event",
        "Texts",
        "Stories",
        "Grouped pairs that agree",
        "Agreeing neighbours that are grouped",
    )
    print_table_header("Stories, on model-labelled pairs", *columns, "Tweets per CPU second")
    for event in EVENT_PATHS:
        texts, start_time = load_texts(event), time.process_time()
        story_ids = assign_stories(texts)
        rate = len(texts) / (time.process_time() - start_time)
        precision_hits, recall_hits = [], []
        for pair in (pair for pair in pairs if pair["event"] == event):
            is_grouped = story_ids[pair["first_id"]] == story_ids[pair["second_id"]]
            if pair["stratum"] == "grouped" and is_grouped:
                precision_hits.append(pair["same"] == "1")
            elif pair["stratum"] == "neighbour" and pair["same"] == "1":
                recall_hits.append(is_grouped)
        fractions = (f"{sum(hits)} of {len(hits)}" for hits in (precision_hits, recall_hits))
        print_table_row(
            event, f"{len(texts):,}", f"{len({*story_ids.values()}):,}", *fractions, f"{rate:,.0f}"
        )


def print_sample() -> None:
    for event in EVENT_PATHS:
        texts = load_texts(event)
        for stratum, *ids in sample_pairs(texts):
            print(event, stratum, *ids, *(extract_body(texts[id]) for id in ids), sep="\t")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", action="store_true", help="print the pairs to judge")
    (print_sample if parser.parse_args().sample else print_results)()
