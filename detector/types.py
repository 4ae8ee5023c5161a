"""The detector's input and output types."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from classifier.problem import Labelled, Tweets
from classifier.validation import validate_texts

type ProposalKind = Literal["new", "hidden", "first"]
type FloatArray = NDArray[np.floating]
type IndexArray = NDArray[np.intp]

TOP_TWEET_COUNT = 20
MAX_RANKED_TWEETS = 200


class DetectionError(Exception):
    """A detection cannot run on this input. The message is written for an administrator."""


@dataclass(frozen=True)
class Corpus:
    """A project's tweets. Times are epoch seconds, NaN where a tweet has none."""

    classes: Sequence[str]
    labelled: Labelled
    pool: Tweets
    labelled_times: FloatArray | None = None
    pool_times: FloatArray | None = None
    word_lists: Mapping[str, Sequence[str]] = field(default_factory=dict)
    places: Sequence[str] = ()

    def __post_init__(self) -> None:
        word_lists = {
            name: validate_texts(words, f"word_lists[{name!r}]") for name, words in self.word_lists.items()
        }
        object.__setattr__(self, "word_lists", word_lists)
        object.__setattr__(self, "classes", validate_texts(self.classes, "classes"))
        object.__setattr__(self, "places", validate_texts(self.places, "places"))


@dataclass(frozen=True)
class RejectedProposal:
    """A rejected proposal: its tweets, best first, and its estimated size at the time."""

    ids: Sequence[int]
    size: int


@dataclass(frozen=True)
class Proposal:
    """A proposed class.

    `kind` is "new" for a topic that the labelled tweets lack, "hidden" for one among tweets that have a known
    class or were labelled none, and "first" in a project with no classes in use. `p_value` is corrected for
    the search over regions but not for repeated detections; `triggered` accounts for both. `scores` is
    parallel to `ids`.
    """

    kind: ProposalKind
    name: str
    description: str
    triggered: bool
    p_value: float | None
    size: int
    ids: tuple[int, ...]
    scores: tuple[float, ...]
    terms: tuple[str, ...]
    terms_by_abstraction: dict[str, tuple[str, ...]]
    evidence: str
    nearest_class: int | None
    contrast_ids: tuple[int, ...]


@dataclass(frozen=True)
class DetectionResult:
    """Proposals, best first. `note` explains an untriggered result or excluded tweets, or is empty."""

    triggered: bool
    proposals: tuple[Proposal, ...]
    note: str = ""


@dataclass(frozen=True)
class Candidate:
    """An unnamed proposal: rows of a `PreparedCorpus`, best first, and a score for each."""

    kind: ProposalKind
    rows: IndexArray
    scores: FloatArray
    size: int
    triggered: bool
    evidence: str
    p_value: float | None = None


@dataclass(frozen=True)
class LabelSetView:
    """The label set seen through one abstraction.

    `terms` has a tuple for each class. `score` is cross-validated macro-F1 over `tweets` labelled tweets,
    None where they are too few. `coverage` is the share of them that hold any term of this abstraction.
    """

    abstraction: str
    title: str
    terms: tuple[tuple[str, ...], ...]
    score: float | None
    coverage: float
    tweets: int
