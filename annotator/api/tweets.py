"""Endpoints that ingest, list, classify and label tweets."""

from typing import Annotated, Any, Self

from django.http import Http404, QueryDict
from ninja import Header, Query, Router
from pydantic import BaseModel, Field, ModelWrapValidatorHandler, model_validator

from annotator.api import limits, schemas
from annotator.api.auth import Token
from annotator.api.errors import APIError
from annotator.api.request import APIRequest
from annotator.api.schemas import build_response_schemas
from annotator.formats.cells import sanitize_text
from annotator.services.common.exceptions import ServiceError
from annotator.services.imports import api_ingestion
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import scoring
from annotator.services.tweets import filters, queries, serializers

router = Router(tags=["Tweets"])
# The parameters for which `Filters` declares a numeric type or a maximum length.
CONSTRAINED_FILTERS = frozenset({"q", "class", "min_score", "max_score"})
Limit = Annotated[int, Query(ge=1, le=limits.MAX_PAGE_SIZE)]


class Filters(BaseModel):
    """The query parameters that filter tweets. They are the same as those of the tweet browser."""

    q: str = Field("", description="Words to search for.", max_length=filters.MAX_QUERY_LENGTH)
    mode: str = Field("", description="`meaning` searches by meaning, and gives the closest first.")
    classes: list[int] = Field([], alias="class", description="Class ids. Any one of them is enough.")
    place: str = Field("", description="A place's name or code.")
    match: str = Field("", description="`all` requires every class; by default one is enough.")
    muted: str = Field("", description="`include` or `only`; by default muted tweets are omitted.")
    source: str = Field("", description=f"One of {', '.join(filters.SOURCE_CHOICES)}.")
    min_score: float | None = Field(None, ge=0, le=1)
    max_score: float | None = Field(None, ge=0, le=1)
    since: str = Field("", description="An ISO day or time; without an offset, in the project's time zone.")
    until: str = ""
    urgent: str = Field("", description=f"One of {', '.join(filters.URGENCY_CHOICES)}.")
    truth: str = Field("", description=f"One of {', '.join(filters.TRUTH_CHOICES)}.")
    status: str = Field("", description=f"One of {', '.join(filters.STATUS_CHOICES)}.")
    owner: str = ""

    @model_validator(mode="wrap")
    @classmethod
    def skip_validation(cls, data: object, handler: ModelWrapValidatorHandler[Self]) -> Self:
        """Ignore `data`: this class only declares the parameters to OpenAPI. `_parse_filters` reads them."""
        return cls.model_construct()


def _parse_filters(query: QueryDict) -> filters.Filters:
    """Parse `query` with the parser of the pages. Violating a declared type or bound is a 400 error."""
    try:
        return filters.Filters.from_query(query)
    except ServiceError as error:
        raise APIError(400 if error.field in CONSTRAINED_FILTERS else 422, str(error), error.field) from error


@router.get("project", response=build_response_schemas(schemas.Project), tags=["Project"])
def get_project(request: APIRequest) -> dict[str, Any]:
    """The token's project, with its classes."""
    project, granted_permissions = request.auth.project, request.auth.permissions
    return vars(project) | {
        "classes": [vars(tweet_class) for tweet_class in ClassSet(project)],
        "tweets": project.tweet_count,
        "distinct_tweets": project.group_count,
        "labelled": project.labelled_count,
        "live_run": project.live_model and project.live_model.run.number,
        "rights": [
            permission
            for permission in ("read", "label", "export", "manage")
            if getattr(granted_permissions, permission)
        ],
    }


@router.post("tweets", response=build_response_schemas(schemas.Receipt), auth=Token("post"))
def post_tweets(request: APIRequest, body: schemas.NewTweets) -> dict[str, Any]:
    """Store a batch. Sending it again adds nothing. The live model classifies the new tweets by itself."""
    result, notices = api_ingestion.ingest_tweets(
        request.auth.project,
        request.auth.user,
        request.auth.token,
        body.tweets,
        allow_labels=request.auth.permissions.label,
    )
    return {
        "added": result.added_count,
        "already_present": result.existing_count,
        "labelled": result.labelled_count,
        "edited": result.edited_count,
        "deleted": result.deleted_count,
        "rejected": [{"field": f"tweets.{row.line}", "reason": row.reason} for row in result.rejected_rows],
        "clashes": [{"field": f"tweets.{row.line}", "reason": row.reason} for row in result.conflicts],
        "notices": [notice.text for notice in notices],
    }


@router.get("tweets", response=build_response_schemas(schemas.TweetPage))
def list_tweets(
    request: APIRequest, declared_filters: Query[Filters], after: str = "", limit: Limit = 100
) -> dict[str, Any]:
    """The tweets that pass the filters, newest first, with copies folded into the first of them."""
    project = request.auth.project
    page = queries.get_tweet_page(project, _parse_filters(request.GET), after, limit)
    return {
        "tweets": serializers.serialize_groups(project, [summary.id for summary in page.summaries]),
        "next": page.next_cursor or None,
    }


@router.get("tweets/{path:id}", response=build_response_schemas(schemas.Tweet))
def get_tweet(request: APIRequest, id: str) -> dict[str, Any]:
    """One tweet, by the id that it came with."""
    project = request.auth.project
    tweets = project.tweets.filter(source_id=sanitize_text(id))
    if not (serialized_tweets := serializers.serialize_tweets(project, tweets)):
        raise Http404
    return serialized_tweets[0]


@router.get("predictions", response=build_response_schemas(schemas.Feed))
def list_predictions(request: APIRequest, after: schemas.Cursor = 0, limit: Limit = 100) -> dict[str, Any]:
    """Every tweet, copies too, in the order of arrival, each once it has a prediction.

    An empty page means that you are up to date: ask again later with the same `after`.
    """
    serialized_tweets, next_cursor = serializers.get_prediction_feed(request.auth.project, after, limit)
    return {"tweets": serialized_tweets, "next": next_cursor}


@router.post("classify", response=build_response_schemas(schemas.Predictions))
def classify(request: APIRequest, body: schemas.Texts) -> dict[str, Any]:
    """What the live model makes of some texts. Nothing is stored."""
    results = scoring.classify_texts(request.auth.project, body.texts)
    classes = ClassSet(request.auth.project)
    return {"predictions": [serializers.serialize_prediction(result, classes) for result in results]}


@router.post("labels", response=build_response_schemas(schemas.Labelled), auth=Token("label"))
def post_labels(
    request: APIRequest,
    body: schemas.NewLabels,
    key: Annotated[str, Header(alias="Idempotency-Key", max_length=200)] = "",
) -> dict[str, int]:
    """Record people's labels, all or none. As at the desk, each covers the tweet's copies.

    A request with an `Idempotency-Key` that has been seen before changes nothing.
    """
    label_inputs = [
        api_ingestion.LabelInput(label.id, label.labels or (), label.unknown) for label in body.labels
    ]
    counts = api_ingestion.ingest_labels(request.auth.project, request.auth.user, label_inputs, key)
    return counts._asdict() | {"unchanged": len(label_inputs) - sum(counts)}
