"""Measure missed contact details and false masks on real tweets.

`masking_labels.csv` holds model-labelled spans of a random sample of candidates, without their text. The
sample is from the half of the tweets that was not read while the patterns were written.
"""

import argparse
import csv
import hashlib
import random
import re
import time
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from annotator.formats.masking import mask_contact_details
from benchmarks.datasets import DATA_DIRECTORY, HUMAID_EVENTS, read_table
from benchmarks.tables import print_table_header, print_table_row

LABELS_PATH = Path(__file__).with_name("masking_labels.csv")
TEXT_COLUMNS = ("text", "Tweet Text", "tweet")
# Deliberately broader than the patterns under test. Each has the size of its sample.
CANDIDATE_PATTERNS = {
    "phone": (r"\d(?:[^\w,:]{0,3}\d){6,}", 200),
    "address": (
        r"(?i)\b\d+\w?,? (?:\S+ ){0,4}?(?:st|street|rd|road|ave|avenue|blvd|dr|drive|lane|ln|way|hwy|pkwy|ct"
        r"|court|place|trail|rue)\b"
        r"|\b(?:calle|rua|avenida|av\.|viale|piazza|blk|block|lot) (?:\S+ ){0,4}?#?\d+",
        120,
    ),
    "account": (r"(?<=\w)@\w+|@ \w+", 80),
}


class Candidate(NamedTuple):
    kind: str
    digest: str
    start: int
    end: int


def load_test_texts() -> dict[str, str]:
    """Return the distinct texts of the test half, by digest."""
    paths = [f"crisislex/{path.name}" for path in sorted(DATA_DIRECTORY.glob("crisislex/*.csv"))]
    paths += ["fire16/stream.csv", "fire16/tweets.csv"]
    paths += [f"humaid/{event}/tweets.csv" for event in HUMAID_EVENTS]
    texts = (row[name] for path in paths for row in read_table(path) for name in TEXT_COLUMNS if name in row)
    return {
        hashlib.sha256(text.encode()).hexdigest()[:12]: text
        for text in texts
        if zlib.crc32(text.encode()) % 2
    }


def sample_candidates(texts: dict[str, str]) -> list[Candidate]:
    """Return a seeded sample of each kind. Spans that are repeated, as in retweets, are drawn once."""
    sample = []
    for kind, (pattern, sample_size) in CANDIDATE_PATTERNS.items():
        candidates = {
            match[0]: Candidate(kind, digest, *match.span())
            for digest, text in texts.items()
            for match in re.finditer(pattern, text)
        }
        sample += random.Random(0).sample(sorted(candidates.values()), sample_size)
    return sample


def print_sample(texts: dict[str, str]) -> None:
    for candidate in sample_candidates(texts):
        text, start, end = texts[candidate.digest], candidate.start, candidate.end
        context = f"{text[max(start - 30, 0) : start]}«{text[start:end]}»{text[end : end + 20]}"
        print(*candidate, " ".join(context.split()), sep=",")


def print_error_rates(texts: dict[str, str]) -> None:
    """Print both error rates. A contact detail is missed if its span or a group of 4 digits remains."""
    counts: Counter[tuple[str, bool, bool]] = Counter()
    with LABELS_PATH.open(newline="") as file:
        for row in csv.DictReader(file):
            text = texts[row["digest"]]
            span, is_contact = text[int(row["start"]) : int(row["end"])], row["is_contact"] == "1"
            parts = [span, *re.findall(r"\d{4,}", span)] if is_contact else [span]
            masked_text = mask_contact_details(text)
            counts[row["kind"], is_contact, not any(part in masked_text for part in parts)] += 1
    print_table_header("Masking", "Kind", "Contact details missed", "Other spans masked")
    for kind in CANDIDATE_PATTERNS:
        missed_count, false_count = counts[kind, True, False], counts[kind, False, True]
        print_table_row(
            kind,
            f"{missed_count} of {missed_count + counts[kind, True, True]}",
            f"{false_count} of {false_count + counts[kind, False, False]}",
        )
    start_time = time.process_time()
    for text in texts.values():
        mask_contact_details(text)
    print(f"\n{len(texts):,} tweets, {len(texts) / (time.process_time() - start_time):,.0f} a CPU second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", action="store_true", help="print the sample in context, for labelling")
    (print_sample if parser.parse_args().sample else print_error_rates)(load_test_texts())


if __name__ == "__main__":
    main()
