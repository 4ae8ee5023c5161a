"""Parse the requests of the desk, the grid and bulk labelling."""

from typing import Any

import orjson
from django import forms
from django.http import QueryDict
from pydantic import ValidationError

from annotator.models.queues import Queue
from annotator.services.annotation.bulk_labelling import DEFAULT_CLOSEST_COUNT
from annotator.services.annotation.desk_requests import (
    IDEMPOTENCY_KEY_PATTERN,
    MAX_ID,
    AnnotationCommand,
    AnnotationRequest,
)
from annotator.services.annotation.queues import ALL_SCRIPTS, QueueSelection
from annotator.services.common import id_parsing
from annotator.services.common.exceptions import ServiceError
from annotator.services.tweets.queries import MAX_SEMANTIC_RESULTS


def parse_annotation_request(body: bytes) -> AnnotationRequest:
    """Return the validated JSON `body`, or raise a `ServiceError` that names the first invalid key."""
    try:
        payload = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise ServiceError(f"The request is not JSON: {error}.") from None
    if type(payload) is not dict:
        raise ServiceError("The request must be a JSON object.")
    try:
        return AnnotationRequest.model_validate(payload)
    except ValidationError as error:
        # An invalid key of the request is reported before one of its command.
        location = min((detail["loc"] for detail in error.errors()), key=_is_command_location)
        model, key = (
            (AnnotationCommand, location[1])
            if _is_command_location(location)
            else (AnnotationRequest, location[0])
        )
        descriptions = {field.alias or name: field.description for name, field in model.model_fields.items()}
        raise ServiceError(f"“{key}” must be {descriptions[str(key)]}.", str(key)) from None


def _is_command_location(location: tuple[int | str, ...]) -> bool:
    return location[0] == "move" and len(location) > 1


def parse_id_param(query: QueryDict, name: str) -> int | None:
    if not (value := query.get(name, "")):
        return None
    if (parsed_id := id_parsing.parse_id(value)) is None:
        raise ServiceError(f"“{name}” must be an id, such as 12.", name)
    return parsed_id


def parse_closest_count(query: QueryDict) -> int:
    """Return the `closest` parameter: how many results of a semantic search are labelled."""
    closest_count = id_parsing.parse_id(query.get("closest") or str(DEFAULT_CLOSEST_COUNT))
    if not closest_count or closest_count > MAX_SEMANTIC_RESULTS:
        raise ServiceError(f"“closest” must be a number from 1 to {MAX_SEMANTIC_RESULTS}.", "closest")
    return closest_count


def parse_queue_selection(query: QueryDict, default_scripts: list[str]) -> QueueSelection:
    """Return the selection in `query`. The user's `default_scripts` apply unless it has `script`."""
    class_id = parse_id_param(query, "class")
    queue = query.get("queue") or (Queue.ONE_CLASS.value if class_id else Queue.INFORMATIVE.value)
    if queue not in Queue.values:
        raise ServiceError(f"There is no such queue. The queues are: {', '.join(Queue.values)}.", "queue")
    if queue == Queue.ONE_CLASS and not class_id:
        raise ServiceError("That queue needs a class.", "class")
    accepts_class = queue in (Queue.ONE_CLASS, Queue.RECHECKS, Queue.LABEL_ERRORS)
    return QueueSelection(
        queue, class_id if accepts_class else None, parse_scripts(query.getlist("script") or default_scripts)
    )


def parse_scripts(names: list[str]) -> tuple[str, ...]:
    if set(names) - {*ALL_SCRIPTS}:
        raise ServiceError(f"There is no such script. The scripts are: {', '.join(ALL_SCRIPTS)}.", "script")
    return tuple(sorted(set(names)))


class IdListField(forms.Field):
    """A list of ids, sent as repeated fields or comma-separated."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: list[str] | None) -> list[int]:
        id_field = forms.IntegerField(min_value=1, max_value=MAX_ID)
        return [id_field.clean(part) for part in ",".join(value or ()).split(",") if part]


class BulkLabelForm(forms.Form):
    token = forms.RegexField(rf"^{IDEMPOTENCY_KEY_PATTERN}\Z")
    tweets = IdListField()

    def get_validated_data(self) -> dict[str, Any]:
        if not self.is_valid():
            name, errors = next(iter(self.errors.items()))
            raise ServiceError(f"Nothing was saved. {name}: {errors[0]}", name)
        return self.cleaned_data


class GridForm(BulkLabelForm):
    yes = IdListField(required=False)
    skipped = IdListField(required=False)
    # Whether the model preselected tweets, and their ids.
    machine = forms.BooleanField(required=False)
    suggested = IdListField(required=False)
