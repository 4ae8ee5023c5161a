"""Reports of an import's counts, rejected rows and conflicts."""

from collections.abc import Iterator, Sequence
from itertools import batched
from typing import Any

from django.db.models import F

from annotator.formats.rows import Notice
from annotator.models.imports import Import, ImportProblem


def serialize_import_report(import_records: Sequence[Import]) -> dict[str, Any]:
    """Return the combined report of `import_records`, as printed by `upwell import --json`."""

    def get_problems(*, conflicts: bool) -> list[dict[str, Any]]:
        problems = ImportProblem.objects.filter(source__in=import_records, tweet__isnull=not conflicts)
        return [dict(row) for row in problems.order_by("id").values("line", "reason", file=F("source__name"))]

    return {
        "added": sum(import_record.added for import_record in import_records),
        "already_present": sum(import_record.present for import_record in import_records),
        "labelled": sum(import_record.labelled for import_record in import_records),
        "edited": sum(import_record.edited for import_record in import_records),
        "deleted": sum(import_record.deleted for import_record in import_records),
        "rejected": get_problems(conflicts=False),
        "clashes": get_problems(conflicts=True),
        "notices": [
            str(Notice(**notice)) for import_record in import_records for notice in import_record.notices
        ],
    }


def iter_problem_rows(import_record: Import) -> Iterator[tuple[int, str, str, str]]:
    """Yield (line, kind, reason, content) per problem. The content is the raw row or the stored text."""
    problem_ids = import_record.problems.order_by("id").values_list("id", flat=True)
    for batch in batched(problem_ids, 1000, strict=False):
        rows = import_record.problems.filter(id__among=batch).order_by("id")
        for line, reason, raw_row, text in rows.values_list("line", "reason", "raw", "tweet__text"):
            yield (line, "rejected", reason, raw_row) if text is None else (line, "clash", reason, text)
