"""User-defined word lists, each of which the detector can use as an abstraction."""

import regex
from django.contrib.auth.models import User

from annotator.models.projects import Action, ActionKind, Project
from annotator.models.proposals import WordList
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.transactions import project_transaction
from annotator.services.projects import audit_log

MAX_WORD_LISTS = 20
MAX_NAME_LENGTH = 60
MAX_WORD_COUNT = 2000
MAX_WORD_LENGTH = 100


def get_word_lists(project: Project) -> dict[str, list[str]]:
    return dict(project.word_lists.values_list("name", "words"))


def get_abstraction_titles(project: Project | None = None) -> dict[str, str]:
    """Return the titles, by key, of the built-in abstractions and of `project`'s word lists."""
    from detector import abstractions

    return abstractions.get_abstraction_titles(
        project.word_lists.values_list("name", flat=True) if project else ()
    )


def parse_words(text: str) -> list[str]:
    """Split `text` at commas, semicolons, tabs and newlines, dropping case-insensitive duplicates."""
    words: dict[str, str] = {}
    for part in regex.split(r"[,;，、،\t\r\n]", text):
        if word := " ".join(part.split()):
            words.setdefault(word.casefold(), word)
    return list(words.values())


def save_word_list(
    project: Project, user: User | None, name: str, text: str, existing_list: WordList | None = None
) -> WordList:
    """Create a word list from `text`, or replace the name and words of `existing_list`."""
    name, words = " ".join(name.split()), parse_words(text)
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ServiceError(f"A word list's name needs 1 to {MAX_NAME_LENGTH} characters.", "name")
    if not 0 < len(words) <= MAX_WORD_COUNT:
        raise ServiceError(f"A word list needs 1 to {MAX_WORD_COUNT:,} words or phrases.", "words")
    if len(longest_word := max(words, key=len)) > MAX_WORD_LENGTH:
        raise ServiceError(
            f"Put a comma or a new line between the words: {longest_word[:40]!r}… is too long.", "words"
        )
    reserved_names = {
        reserved_name.casefold() for pair in get_abstraction_titles().items() for reserved_name in pair
    }
    with project_transaction(project):
        other_lists = project.word_lists.exclude(id=existing_list.id if existing_list else 0)
        if name.casefold() in reserved_names | {other_list.name.casefold() for other_list in other_lists}:
            raise ServiceError(f"There is already an abstraction called {name!r}.", "name")
        if len(other_lists) >= MAX_WORD_LISTS:
            raise ServiceError(f"A project can have at most {MAX_WORD_LISTS} word lists.", "name")
        word_list = existing_list or WordList(project=project)
        word_list.name, word_list.words = name, words
        word_list.save()
        summary = f"{'changed' if existing_list else 'added'} the word list {name}"
        audit_log.log_action(project, user, ActionKind.WORD_LIST, summary)
        return word_list


def delete_word_list(project: Project, user: User | None, word_list: WordList) -> Action:
    with project_transaction(project):
        word_list.delete()
        summary = f"removed the word list {word_list.name}"
        return audit_log.log_action(
            project, user, ActionKind.WORD_LIST, summary, name=word_list.name, words=word_list.words
        )


def undo_word_list_deletion(project: Project, action: Action, user: User | None) -> bool:
    """Recreate a deleted word list. Return False if `action` was already undone."""
    if action.kind != ActionKind.WORD_LIST or "words" not in action.detail:
        raise ServiceError("Only the removal of a word list can be undone.")
    with project_transaction(project):
        if is_undone := audit_log.mark_undone(action, user):
            save_word_list(project, user, action.detail["name"], "\n".join(action.detail["words"]))
        return is_undone
