"""Read a project's class set and add classes to it."""

import string
from collections.abc import Iterable, Iterator
from functools import cached_property

from annotator.formats import limits
from annotator.formats.cells import normalize_class_name
from annotator.formats.labels import clean_class_name
from annotator.formats.rows import RowError
from annotator.models.classes import TweetClass
from annotator.models.projects import Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.db import project_queries
from annotator.services.db.transactions import increment_revision, project_transaction

MAX_CLASSES = limits.MAX_CLASSES
MAX_NAME_LENGTH = limits.MAX_CLASS_NAME_LENGTH
MAX_DESCRIPTION_LENGTH = 2000
# Okabe and Ito's colours, then Paul Tol's: both palettes are designed for colour-blind readers.
COLOURS = (
    "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#999933", "#aa4499",
    "#44aa99", "#7a68c9", "#cc6677", "#997700", "#6699cc", "#228833", "#ee8866", "#888888",
)  # fmt: skip
# The excluded letters are the desk's built-in shortcuts.
SHORTCUT_KEYS = "123456789" + "".join(letter for letter in string.ascii_lowercase if letter not in "fnsuz")


class ClassSet:
    """A snapshot of a project's classes. Iteration yields the active ones: neither merged nor archived."""

    def __init__(self, project: Project) -> None:
        self.by_id = {
            tweet_class.id: tweet_class for tweet_class in project_queries.select_classes(project.id)
        }
        self.active = {id: c for id, c in self.by_id.items() if not c.archived and not c.merged_into_id}
        self.ids = list(self.active)

    def __iter__(self) -> Iterator[TweetClass]:
        return iter(self.active.values())

    def __len__(self) -> int:
        return len(self.active)

    @property
    def archived_ids(self) -> list[int]:
        return [id for id, c in self.by_id.items() if c.archived and not c.merged_into_id]

    def resolve_merged_id(self, class_id: int) -> int:
        """Return the id at the end of the chain of merges from `class_id`, which may be `class_id`."""
        while merged_into := self.by_id[class_id].merged_into_id:
            class_id = merged_into
        return class_id

    @cached_property
    def constituent_ids(self) -> dict[int, set[int]]:
        """For each unmerged class, its own id and the ids of all classes merged into it."""
        ids_by_target: dict[int, set[int]] = {}
        for class_id in self.by_id:
            ids_by_target.setdefault(self.resolve_merged_id(class_id), set()).add(class_id)
        return ids_by_target

    @cached_property
    def _by_name(self) -> dict[str, TweetClass]:
        ids_by_name = {name: c.id for c in self.by_id.values() for name in c.former_names}
        ids_by_name |= {c.normalized_name: c.id for c in self.by_id.values()}
        return {name: self.by_id[self.resolve_merged_id(id)] for name, id in ids_by_name.items()}

    def find_by_name(self, name: str) -> TweetClass | None:
        """Return the class with this current or former name, following merges. It may be archived."""
        return self._by_name.get(normalize_class_name(name))

    def resolve_active_classes(self, class_ids: Iterable[int]) -> list[TweetClass]:
        """Return the active classes of `class_ids` after merges, in id order, ignoring unknown ids."""
        resolved_ids = {self.resolve_merged_id(id) for id in class_ids if id in self.by_id}
        return [self.active[id] for id in sorted(resolved_ids) if id in self.active]

    def find_unused_key(self, preferred_key: str = "") -> str:
        """Return `preferred_key` if no active class has it, else the first unused shortcut, else ""."""
        used_keys = {c.key for c in self}
        return next((key for key in preferred_key + SHORTCUT_KEYS if key not in used_keys), "")

    def check_name_unique(self, name: str, excluded_id: int | None = None) -> None:
        for other in self.by_id.values():
            if other.normalized_name == normalize_class_name(name) and other.id != excluded_id:
                if other.merged_into_id:
                    detail = f" It is merged into {self.by_id[self.resolve_merged_id(other.id)].name!r}."
                else:
                    detail = " It is archived, and can be brought back." if other.archived else ""
                raise ServiceError(f"There is already a class called {other.name!r}.{detail}", "name")

    def check_capacity(self) -> None:
        if len(self) >= MAX_CLASSES:
            raise ServiceError(f"A project can have at most {MAX_CLASSES} classes.", "name")


def clean_name(name: str) -> str:
    try:
        return clean_class_name(name)
    except RowError as error:
        raise ServiceError(str(error), "name") from error


def clean_description(description: str) -> str:
    if len(description) > MAX_DESCRIPTION_LENGTH:
        raise ServiceError(
            f"A description can have at most {MAX_DESCRIPTION_LENGTH:,} characters.", "description"
        )
    return description.strip()


def create_class(
    project: Project, name: str, description: str = "", origin: str = TweetClass.Origin.MANUAL
) -> TweetClass:
    """Create a class with the least used colour and an unused shortcut. Existing labels leave it unknown."""
    name, description = clean_name(name), clean_description(description)
    with project_transaction(project):
        classes = ClassSet(project)
        classes.check_name_unique(name)
        classes.check_capacity()
        used_colours = [c.colour for c in classes]
        increment_revision(project, class_set_version=1)
        return project.classes.create(
            name=name,
            normalized_name=normalize_class_name(name),
            description=description,
            colour=min(COLOURS, key=used_colours.count),
            key=classes.find_unused_key(),
            origin=origin,
        )
