"""Export a project's tweets, classes and live model. Tweet and model exports are logged."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import orjson
from django.contrib.auth.models import User
from django.utils.crypto import salted_hmac

from annotator.formats.geo_writing import ALL_EXPORT_FORMATS
from annotator.formats.masking import has_contact_details, mask_contact_details
from annotator.formats.spreadsheets import stream_csv_with_bom
from annotator.formats.writing import ExportRow
from annotator.models.labels import Source
from annotator.models.projects import Action, ActionKind, Project
from annotator.models.tweets import Split
from annotator.services.common.exceptions import ServiceError, translate_format_errors
from annotator.services.common.formatting import format_count
from annotator.services.db import tweet_queries
from annotator.services.exports.place_export import PlaceLoader
from annotator.services.indexes import stored_scores
from annotator.services.labels import decisions
from annotator.services.labels.published_labels import PublishedLabel, publish_label
from annotator.services.projects import audit_log
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import model_registry, scoring
from annotator.services.tweets import queries, summaries, triage, urgency
from annotator.services.tweets.triage import TRIAGE_FIELDS

EXPORT_BATCH_SIZE = 1000
MAX_RECENT_EXPORTS = 30
MODEL_SUFFIX = ".npz"
SHARING_DESCRIPTIONS = {"full": "in full", "masked": "with contact details masked", "ids": "as ids only"}
_PREDICTION, _SELF_LABEL = Source.PREDICTION.value, Source.SELF_LABEL.value


@dataclass(frozen=True)
class ExportOptions:
    format: str = "csv"
    sharing: str = "full"
    # Export only the tweets whose label source is one of these. Empty means all tweets.
    sources: Collection[str] = ()
    filters: queries.Filters = field(default_factory=queries.Filters)
    # Order the tweets as the tweet list does, and not as they were imported. `filters` imply this.
    in_view_order: bool = False


class TweetExport:
    """An iterable of a file's bytes. It is logged on creation, since a partial download is also a copy."""

    def __init__(self, project: Project, user: User | None, options: ExportOptions) -> None:
        for name, value, allowed_values in (
            ("format", options.format, ALL_EXPORT_FORMATS),
            ("sharing", options.sharing, SHARING_DESCRIPTIONS),
        ):
            if value not in allowed_values:
                raise ServiceError(f"The {name} must be one of {', '.join(allowed_values)}.", name)
        self.project, self.options, self.format = project, options, ALL_EXPORT_FORMATS[options.format]
        with translate_format_errors("format"):
            self.format.check_dependencies()
        is_view = options.filters or options.in_view_order
        self.view_ids = queries.get_view_tweet_ids(project, options.filters) if is_view else None
        self.exported_count = 0
        # A semantic query is often a whole tweet, which the audit log would retain after its deletion.
        query = "" if options.filters.mode else options.filters.to_query_string()
        self.action = audit_log.log_action(
            project, user, ActionKind.EXPORT, self._describe_export("tweets"), query=query
        )

    @property
    def file_name(self) -> str:
        format_suffix = f"-{self.options.format}" if f".{self.options.format}" != self.format.suffix else ""
        sharing_suffix = f"-{self.options.sharing}" if self.options.sharing != "full" else ""
        return f"{self.project.slug}{sharing_suffix}{format_suffix}{self.format.suffix}"

    def _describe_export(self, count_text: str) -> str:
        options = self.options
        restrictions = ", ".join([*options.sources, *(["filtered"] if options.filters else [])])
        description = f"exported {count_text} to {self.format.title}, {SHARING_DESCRIPTIONS[options.sharing]}"
        return f"{description} ({restrictions})" if restrictions else description

    def __iter__(self) -> Iterator[bytes]:
        row_builder = _RowBuilder(self.project)
        if self.format.needs_all_classes:
            row_builder.scored_class_ids = list(row_builder.classes.ids)
        if self.format.has_derived_fields:
            row_builder.urgency_scorer = urgency.UrgencyScorer(self.project)
            row_builder.place_loader = PlaceLoader(self.project)
        scored_class_names = row_builder.get_class_names(row_builder.scored_class_ids)
        yield from self.format.write(self._iter_rows(row_builder), scored_class_names)
        self.action.summary = self._describe_export(format_count(self.exported_count))
        self.action.save(update_fields=["summary"])

    def _iter_rows(self, row_builder: _RowBuilder) -> Iterator[ExportRow]:
        options = self.options
        # The ids are read once, so that no query stays open while a slow client downloads.
        if self.view_ids is None:
            all_ids = self.project.tweets.values_list("id", flat=True).iterator(EXPORT_BATCH_SIZE)
            tweet_ids = np.fromiter(all_ids, np.int64)
            tweet_ids.sort()
        else:
            tweet_ids = np.array(self.view_ids, np.int64)
        for start in range(0, len(tweet_ids), EXPORT_BATCH_SIZE):
            rows = row_builder.build_rows(tweet_ids[start : start + EXPORT_BATCH_SIZE].tolist())
            rows = [row for row in rows if row.label_source in options.sources] if options.sources else rows
            self.exported_count += len(rows)
            yield from (
                rows if options.sharing == "full" else (_redact_row(row, options.sharing) for row in rows)
            )


def _redact_row(row: ExportRow, sharing: str) -> ExportRow:
    """Redact `row` in place. Metadata and notes may hold personal data, so both sharing modes drop them."""
    row.author, row.metadata = "", {}
    # A place without a mention comes from the metadata.
    row.places = [
        place if sharing == "masked" else {**place, "mention": ""} for place in row.places if place["mention"]
    ]
    row.marks = {name: value for name, value in row.marks.items() if name not in ("owner", "note")}
    row.text = mask_contact_details(row.text) if sharing == "masked" else ""
    # An export of ids exists to fetch public posts again, which needs their URIs.
    is_required_uri = sharing == "ids" and row.source_id.startswith(("at://", "https://", "http://"))
    if not is_required_uri and has_contact_details(row.source_id):
        row.source_id = _pseudonymize_id(row.source_id)
    return row


def _pseudonymize_id(source_id: str) -> str:
    """Return a stable pseudonym for `source_id`. The hash is keyed, since phone numbers can be enumerated."""
    digest = salted_hmac("upwell.masked-id", source_id, algorithm="sha256").hexdigest()
    return f"masked-{digest[:24]}"


class _RowBuilder:
    """Builds the export rows of a batch of tweets in a constant number of queries."""

    def __init__(self, project: Project) -> None:
        self.project, self.classes = project, ClassSet(project)
        self.model = project.live_model
        self.scored_class_ids = (
            [tweet_class.id for tweet_class in self.classes.resolve_active_classes(self.model.class_ids)]
            if self.model
            else []
        )
        self.default_triage_state = dict.fromkeys(TRIAGE_FIELDS, "") if project.triage_states.exists() else {}
        self.urgency_scorer: urgency.UrgencyScorer | None = None
        self.place_loader: PlaceLoader | None = None
        self._label_cache: dict[tuple[int | None, ...], PublishedLabel | None] = {}
        self._name_cache: dict[tuple[int, ...], tuple[str, ...]] = {}

    def get_class_names(self, class_ids: Collection[int]) -> tuple[str, ...]:
        cache_key = tuple(class_ids)
        if cache_key not in self._name_cache:
            existing_ids = [class_id for class_id in cache_key if class_id in self.classes.by_id]
            self._name_cache[cache_key] = tuple(
                tweet_class.name for tweet_class in self.classes.resolve_active_classes(existing_ids)
            )
        return self._name_cache[cache_key]

    def build_rows(self, tweet_ids: list[int]) -> list[ExportRow]:
        tweet_rows = tweet_queries.select_export_rows(tweet_ids)
        if tweet_ids != sorted(tweet_ids):
            ranks = {id: rank for rank, id in enumerate(tweet_ids)}
            tweet_rows.sort(key=lambda tweet_row: ranks[tweet_row[0]])
        group_ids_by_tweet = {tweet_row[0]: tweet_row[1] for tweet_row in tweet_rows}
        group_ids = set(group_ids_by_tweet.values())
        human_labels = decisions.get_tweet_labels(group_ids_by_tweet)
        self_labels = self._load_self_labels(group_ids)
        predictions_by_group = (
            stored_scores.load_scores(group_ids, ClassSet(self.project)) if self.model else {}
        )
        display_ids = {row[-1] or row[1] for row in tweet_rows} if self.place_loader else set()
        places_by_group = self.place_loader.load_places(display_ids) if self.place_loader else {}
        urgency_scores = self.urgency_scorer.score_groups(group_ids) if self.urgency_scorer else {}
        triage_states, rows = self._load_triage_states(tweet_rows), []
        for tweet_id, group_id, source_id, text, split, author, posted_at, metadata, repeat_id in tweet_rows:
            # Both databases return UTC, and PostgreSQL appends "+00".
            timestamp = posted_at and f"{posted_at[:10]}T{posted_at[11:].removesuffix('+00')}+00:00"
            triage_state = triage_states.get(repeat_id or group_id, self.default_triage_state)
            row = ExportRow(source_id, text, split, timestamp, author, triage_state)
            if places_by_group:
                row.places = places_by_group.get(repeat_id or group_id, ())
            if group_id in urgency_scores:
                row.urgency = round(urgency_scores[group_id], 6)
            if metadata:
                row.metadata = orjson.loads(metadata)
            if prediction := predictions_by_group.get(group_id):
                row.label_source, row.predictions = _PREDICTION, self.get_class_names(prediction.class_ids)
                row.scores = [*map(prediction.scores.get, self.scored_class_ids)]
                if group_id in self_labels:
                    # As on the pages, a self-label holds only while the live model predicts its class.
                    names = self.get_class_names(self_labels[group_id])
                    row.self_labels = tuple(name for name in names if name in row.predictions)
                    row.label_source = _SELF_LABEL if row.self_labels else _PREDICTION
            if tweet_id in human_labels:
                self._add_label(row, human_labels[tweet_id])
            rows.append(row)
        return rows

    def _add_label(self, row: ExportRow, label: decisions.LabelRow) -> None:
        cache_key = (*label.yes, None, *label.no)
        if cache_key not in self._label_cache:
            self._label_cache[cache_key] = publish_label(
                label, self.classes, multi_label=self.project.multi_label
            )
        if published_label := self._label_cache[cache_key]:
            positive_ids, unknown_ids = published_label
            if positive_ids is None:
                row.negatives = self.get_class_names([id for id in self.classes.ids if id not in unknown_ids])
            else:
                row.labels = self.get_class_names(positive_ids)
            row.unknown, row.label_source = self.get_class_names(unknown_ids), label.source
        # A validation or test split is exported, so that the tweet is held out again after an import.
        if not row.split and label.split != Split.TRAIN:
            row.split = label.split

    def _load_self_labels(self, group_ids: set[int]) -> dict[int, list[int]]:
        class_ids_by_group = defaultdict(list)
        if self.model:
            stored_self_labels = summaries.get_learnt_self_labels(self.project).filter(
                group_id__among=group_ids
            )
            for group_id, class_id in stored_self_labels.values_list("group_id", "tweet_class_id"):
                if self.get_class_names([class_id]):
                    class_ids_by_group[group_id].append(class_id)
        return class_ids_by_group

    def _load_triage_states(self, tweet_rows: Iterable[tuple[Any, ...]]) -> dict[int, dict[str, str]]:
        """Return the triage columns by display group id. The `note` column holds the whole thread."""
        if not self.default_triage_state:
            return {}
        states = triage.get_triage_states({row[-1] or row[1] for row in tweet_rows})
        threads = triage.get_note_threads([id for id, state in states.items() if state.note])
        return {
            group_id: {
                "urgent": "yes" if state.urgent else "",
                "truth": state.truth,
                "status": state.status,
                "owner": state.owner.username if state.owner else "",
                "note": "\n\n".join(event.note for event in threads[group_id]),
            }
            for group_id, state in states.items()
        }


def export_model(project: Project, user: User | None) -> bytes:
    """Return the live model, with the current class names and thresholds, for `Model.load`."""
    (trained_model, model), classes = scoring.require_live_model(project), ClassSet(project)
    decision_thresholds = model_registry.get_decision_thresholds(model, classes)
    overrides: dict[str, Any] = {
        "class_names": tuple(
            classes.by_id[classes.resolve_merged_id(class_id)].name for class_id in model.class_ids
        ),
        "decision_thresholds": decision_thresholds,
        "lexical_decision_thresholds": np.where(
            decision_thresholds == model.decision_thresholds,
            model.lexical_decision_thresholds,
            decision_thresholds,
        ),
    }
    audit_log.log_action(
        project, user, ActionKind.EXPORT, f"exported the live model, from run {trained_model.run.number}"
    )
    return replace(model, **overrides).to_bytes()


def export_classes(project: Project) -> Iterator[bytes]:
    """Return the class set as the CSV file that `upwell import --classes` reads."""
    return stream_csv_with_bom(
        ("name", "description"),
        [(tweet_class.name, tweet_class.description) for tweet_class in ClassSet(project)],
    )


def get_recent_exports(project: Project) -> list[Action]:
    return list(
        project.actions.filter(kind=ActionKind.EXPORT)
        .select_related("user")
        .order_by("-id")[:MAX_RECENT_EXPORTS]
    )
