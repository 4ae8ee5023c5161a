"""Labels that an archived class hides in a single-label project."""

from collections.abc import Collection

from annotator.models.labels import Label
from annotator.models.projects import Project
from annotator.services.projects.class_set import ClassSet


def find_archived_groups(project: Project, group_ids: Collection[int]) -> set[int]:
    """Return those of `group_ids` whose one class is archived. In a multi-label project there are none.

    Such a group appears to have no class, but another class would replace the label that restoring the class
    brings back, so it must not be offered for review.
    """
    if project.multi_label or not (archived_ids := set(ClassSet(project).archived_ids)):
        return set()
    rows = Label.objects.filter(group_id__among=group_ids).values_list("group_id", "yes")
    return {group_id for group_id, positive_ids in rows if not archived_ids.isdisjoint(positive_ids)}
