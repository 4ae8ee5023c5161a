"""Measure toponym resolution on IDRISI, with no area or place list given.

A mention is correct if its spelling and country match an annotated place below country level.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from statistics import fmean

from benchmarks.datasets import DATA_DIRECTORY
from benchmarks.tables import print_table_header, print_table_row
from detector.places import Gazetteer, inference
from detector.places.tokens import normalize_name
from detector.places.types import Context

# Methods and weights are chosen on the development events only.
EVENTS = {
    "development": ("cyclone_idai_2019", "hurricane_harvey_2017", "hurricane_maria_2017"),
    "test": (
        *("california_wildfires_2018", "greece_wildfires_2018"),
        *("kaikoura_earthquake_2016", "srilanka_floods_2017"),
    ),
}
PLACE_TYPES = {"City/town", "District", "County", "State", "Island", "Neighborhood"}
type MentionKey = tuple[str, str]


def build_gazetteers(texts: list[str]) -> Iterator[tuple[str, Gazetteer]]:
    """Yield each method's name and gazetteer. The last is the product's."""
    context = inference.infer_context(texts, Context())
    learned_places = inference.build_learned_places(inference.find_unknown_names(texts, [], context))
    yield "One tweet at a time", Gazetteer.world()
    yield "Usage in the project", Gazetteer(context=replace(context, area=()))
    yield "Inferred area", Gazetteer(context=replace(context, usage_scores={}))
    yield "Area and usage", Gazetteer(context=context)
    yield "Area, usage and learned names", Gazetteer(learned_places, context)


def build_key(spelling: str, country: str) -> MentionKey:
    return normalize_name(spelling).replace(" ", ""), country


def evaluate_gazetteer(
    gazetteer: Gazetteer, tweets: list[dict], report_error: Callable[..., object]
) -> tuple[float, float]:
    """Return the precision and recall of `gazetteer`, over each tweet's distinct mentions."""
    correct_count = predicted_count = expected_count = 0
    for tweet in tweets:
        mentions = gazetteer.find_mentions(tweet["text"])
        predicted = {build_key(text, place.country) for place, text in mentions if place.kind != "country"}
        places = [place for place in tweet["places"] if place["type"] in PLACE_TYPES]
        expected = {build_key(place["name"], place["country"]) for place in places}
        correct_count += len(predicted & expected)
        predicted_count += len(predicted)
        expected_count += len(expected)
        if predicted != expected:
            report_error(sorted(predicted - expected), sorted(expected - predicted), repr(tweet["text"]))
    return correct_count / max(predicted_count, 1), correct_count / expected_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=EVENTS, help="by default, both")
    parser.add_argument("--errors", action="store_true", help="print false positives and false negatives")
    options = parser.parse_args()
    for split in [options.split] if options.split else EVENTS:
        results: dict[str, list[tuple[float, float]]] = {}
        for event in EVENTS[split]:
            lines = (DATA_DIRECTORY / "idrisi" / f"{event}.jsonl").read_text(encoding="utf-8").split("\n")
            tweets = [json.loads(line) for line in lines if line]
            for method, gazetteer in build_gazetteers([tweet["text"] for tweet in tweets]):
                results.setdefault(method, []).append(evaluate_gazetteer(gazetteer, tweets, lambda *_: None))
            if options.errors:
                evaluate_gazetteer(gazetteer, tweets, print)
        print_table_header(f"Precision and recall, {split} events", "Method", *EVENTS[split], "Mean")
        for method, scores in results.items():
            mean_scores = tuple(map(fmean, zip(*scores, strict=True)))
            print_table_row(
                method, *(f"{precision:.2f}, {recall:.2f}" for precision, recall in (*scores, mean_scores))
            )


if __name__ == "__main__":
    main()
