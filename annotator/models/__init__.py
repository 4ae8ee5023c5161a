"""The database models, one module per subject. These imports register them with Django."""

from annotator.models import (  # noqa: F401
    author_changes,
    classes,
    imports,
    invitations,
    jobs,
    labels,
    lookups,
    mutes,
    places,
    predictions,
    projects,
    proposals,
    queues,
    rollups,
    runs,
    sources,
    stories,
    tokens,
    triage,
    tweets,
)
