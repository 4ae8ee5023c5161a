"""Computing, in a command's own process, the derived data that a JSON export writes."""

from collections.abc import Callable

from annotator.models.projects import Project
from annotator.services.common.formatting import format_count
from annotator.services.indexes import embedding
from annotator.services.operations import scheduler

# An export does not wait for more embeddings than this, since a million take most of an hour.
MAX_INLINE_EMBEDDINGS = 20_000


def compute_derived_fields(project: Project, write_progress: Callable[[str], None]) -> None:
    """Embed the groups that have no vector, which improves their urgency scores, and refresh `project`."""
    if project.group_count - project.embedded_count <= MAX_INLINE_EMBEDDINGS:
        embedding.schedule_embedding_jobs(project)
        scheduler.run_jobs_inline(project.jobs.filter(kind=embedding.embed_groups.name))
    project.refresh_from_db()
    if project.encoder and (missing_count := project.group_count - project.embedded_count):
        write_progress(
            f"The encoder has not read {format_count(missing_count)}, whose urgency is from words alone."
        )
