"""Request and response schemas. Class names and docstrings are published in the OpenAPI document."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from ninja import Query
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from annotator.api import limits
from annotator.formats import limits as file_limits
from annotator.formats.cells import sanitize_text
from annotator.models.jobs import Job
from annotator.models.labels import Source
from annotator.services.detection import runs as detection_runs
from annotator.services.projects import class_set
from annotator.services.training import runs

SanitizedText = BeforeValidator(lambda value: sanitize_text(value) if isinstance(value, str) else value)
# JSON Schema treats 7.0 as an integer, but pydantic's strict mode does not.
IntegralNumber = BeforeValidator(lambda n: int(n) if isinstance(n, float) and n.is_integer() else n)
# The id or number of the previous page's last item.
Cursor = Annotated[int, Query(ge=0, le=2**53)]
TweetId = Annotated[str, Field(max_length=file_limits.MAX_ID_LENGTH), SanitizedText]
ClassName = Annotated[str, Field(max_length=class_set.MAX_NAME_LENGTH), SanitizedText]
Description = Annotated[str, Field(max_length=class_set.MAX_DESCRIPTION_LENGTH), SanitizedText]
ClassNames = Annotated[list[ClassName], Field(max_length=class_set.MAX_CLASSES)]


def _build_choice_field(choices: Any, default: str) -> Any:
    """Return a field that lists `choices` in the OpenAPI document. The service validates the value."""
    return Field(default, max_length=100, json_schema_extra={"enum": list(choices)})


class RequestSchema(BaseModel):
    """Base class of request bodies: unknown keys and type coercion are rejected."""

    model_config = ConfigDict(extra="forbid", strict=True)


class Error(BaseModel):
    error: str
    field: str | None


def build_response_schemas(schema: Any, status: int = 200) -> dict[Any, Any]:
    """Return django-ninja's `response` mapping: `schema` for `status`, and `Error` for error statuses."""
    return {status: schema, frozenset({400, 401, 403, 404, 409, 413, 422, 429, 503}): Error}


class Class(BaseModel):
    id: int
    name: str
    description: str
    colour: str


class Project(BaseModel):
    name: str
    multi_label: bool
    time_zone: str
    classes: list[Class]
    tweets: int
    distinct_tweets: int
    labelled: int
    live_run: int | None = Field(description="The run that the live model comes from.")
    rights: list[str] = Field(description="What this token may do.")


_TWEET_INPUT_SCHEMA = {
    "description": "An object with `text` and, at will, `id`, `time`, `author`, `labels` and `split`; "
    "other keys are kept as metadata. Or a bare text, or a post as Twitter, Mastodon or Bluesky give it.",
    "examples": [{"id": "1", "text": "No drinking water in Ashby", "time": "2026-03-09T18:30:00Z"}],
}


class NewTweets(RequestSchema):
    tweets: list[Annotated[Any, WithJsonSchema(_TWEET_INPUT_SCHEMA)]] = Field(max_length=limits.MAX_TWEETS)


class Problem(BaseModel):
    field: str
    reason: str


class Receipt(BaseModel):
    added: int
    already_present: int
    labelled: int
    edited: int = Field(description="Stored tweets whose text an edit by their author replaced.")
    deleted: int = Field(description="Stored tweets that their author deleted.")
    rejected: list[Problem] = Field(description="These were not stored; the rest were.")
    clashes: list[Problem] = Field(description="These disagree with a stored label or split, which stays.")
    notices: list[str] = Field(description="What was skipped or assumed, such as a chat's service messages.")


class Texts(RequestSchema):
    texts: list[Annotated[str, Field(max_length=file_limits.MAX_TEXT_LENGTH), SanitizedText]] = Field(
        min_length=1, max_length=limits.MAX_TEXTS, examples=[["No drinking water in Ashby"]]
    )


class Prediction(BaseModel):
    classes: list[str]
    scores: dict[str, float]
    lexical: bool = Field(description="Scored from its words alone, without the sentence encoder.")


class Predictions(BaseModel):
    predictions: list[Prediction]


class Tweet(BaseModel):
    id: str
    text: str
    time: datetime | None
    author: str
    metadata: dict[str, Any]
    copies: int = Field(description="The tweet, its retweets and its other copies.")
    labels: list[str] | None = Field(
        description="What people said. "
        "Empty is a no for every class. Null is unlabelled or, with `unknown`, a no for only some classes."
    )
    unknown: list[str] = Field(description="Classes that nobody has judged a labelled tweet for.")
    label_source: Source | None
    prediction: Prediction | None


class TweetPage(BaseModel):
    tweets: list[Tweet]
    next: str | None = Field(description="Pass it as `after`. Null on the last page.")


class Feed(BaseModel):
    tweets: list[Tweet]
    next: int = Field(description="Pass it as `after`, now or later.")


class NewLabel(RequestSchema):
    id: TweetId
    labels: ClassNames | None = Field(
        description="Its classes, by name. Every other class is a no. Null needs `unknown`."
    )
    unknown: ClassNames = Field([], description="Classes to leave as they are.")

    @model_validator(mode="after")
    def check_labels_present(self) -> Self:
        if self.labels is None and not self.unknown:
            raise ValueError("`labels` can be null only if `unknown` lists some classes")
        return self


class NewLabels(RequestSchema):
    labels: list[NewLabel] = Field(min_length=1, max_length=limits.MAX_LABELS)


class Labelled(BaseModel):
    labelled: int
    disputed: int = Field(
        description="Labels that went to Disagreements instead of replacing the stored one."
    )
    unchanged: int


class NewRun(RequestSchema):
    method: str = _build_choice_field(runs.METHODS, "standard")
    seed: Annotated[int, Field(ge=0, le=2**32 - 1), IntegralNumber] = 0
    tune_only: bool = False
    base: str = _build_choice_field(runs.BASE_CLASSIFIERS, "svm")
    baseline: str = _build_choice_field(runs.BASELINES, "self-learning")


class ClassFigures(BaseModel):
    threshold: float
    capacity: int
    added: int
    precision: float
    recall: float
    f1: float
    support: int
    provisional: bool


class Iteration(BaseModel):
    number: int
    macro_f1: float
    cross_validated: bool
    vocabulary: int
    human: int
    machine: int
    classes: dict[str, ClassFigures]


class RunState(BaseModel):
    run: int
    status: Job.Status
    best_iteration: int | None
    stop_reason: str


class Run(RunState):
    error: str
    options: dict[str, Any]
    encoder: str
    live: bool
    held_back: str = Field(description="Why its model did not go live by itself.")
    iterations: list[Iteration]


class RunPage(BaseModel):
    runs: list[RunState]
    next: int | None


class NewDetection(RequestSchema):
    method: str = _build_choice_field(detection_runs.METHOD_TITLES, detection_runs.SCAN_METHOD)
    trigger: str = _build_choice_field(detection_runs.TRIGGER_TITLES, "mt")
    abstraction: Annotated[str, Field(max_length=100), SanitizedText] = detection_runs.ALL_WORDS_ABSTRACTION


class Finding(BaseModel):
    id: int
    name: str
    description: str
    kind: str
    triggered: bool
    p_value: float | None
    size: int
    terms: list[str]
    evidence: str
    tweets: list[str] = Field(description="The ids of its top 20, best first.")


class Detection(BaseModel):
    detection: int
    status: Job.Status
    error: str
    method: str
    abstraction: str
    triggered: bool
    proposals: list[Finding]
    note: str
    labelled: int
    unlabelled: int


class Proposal(Finding):
    nearest_class: str | None
    verdict: str | None
    class_name: str | None = Field(alias="class")


class ProposalPage(BaseModel):
    proposals: list[Proposal]
    next: int | None


class NewVerdict(RequestSchema):
    verdict: Literal["accept", "add", "irrelevant", "not-a-class", "later"]
    tweets: list[TweetId] | None = Field(
        None, max_length=limits.MAX_LABELS, description="By default its top 20."
    )
    name: ClassName | None = Field(None, description="For `accept`; by default the suggested one.")
    description: Description | None = None
    class_name: ClassName | None = Field(None, alias="class", description="For `add`.")
    overwrite: bool = Field(False, description="Replace human labels that say otherwise.")
