"""The full-text index: FTS5 on SQLite, a GIN index on PostgreSQL.

Text is tokenised here and not by the database, so both give the same results in every script and user input
is never parsed as query syntax. No trigger maintains the index, because Django drops triggers when it
rebuilds a table. A change to `extract_terms` needs a migration that calls `rebuild_index`; otherwise
`unindex_groups` would corrupt the index.
"""

import re
import unicodedata
from collections.abc import Iterable
from itertools import batched, filterfalse

import regex
from django.db import connection
from django.db.models.expressions import RawSQL

from annotator.models.projects import Project
from annotator.models.tweets import Group
from annotator.services.db.transactions import project_transaction, require_project_transaction
from annotator.services.indexes import number_search
from annotator.services.jobs import runner
from classifier.text import UNSPACED_SCRIPTS, split_hashtag

INDEX_TABLE = "annotator_search"
MAX_TERM_LENGTH = 100
# A query word of this length matches as a prefix: "tent" matches "tents", but "war" not "warning".
MIN_PREFIX_LENGTH = 4

_ASCII_TRANSLATION_TABLE = bytes(
    ord(c.lower()) if c.isascii() and c.isalnum() else 32 for c in map(chr, range(256))
)
# The prolonged sound mark belongs to no script in Unicode, but is part of kana words and their bigrams.
_UNSPACED_CHARACTERS = UNSPACED_SCRIPTS + "ー"
_WORD_PATTERN = regex.compile(rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED_CHARACTERS}]]+", regex.V1)
_UNSPACED_RUN_PATTERN = regex.compile(rf"[[\p{{L}}\p{{M}}\p{{N}}]&&[{_UNSPACED_CHARACTERS}]]+", regex.V1)
# Marks that are typed inconsistently: accents, Arabic vowels and tatweel, the nukta and joiners.
_IGNORABLE_MARK_PATTERN = re.compile("[\u0300-\u036f\u0640\u064b-\u065f\u0670\u093c\u200c\u200d\ufe0f]")
# Arabic writes "the", "and", "by" and "for" as prefixes of the next word.
_ARABIC_ARTICLE_PATTERN = re.compile(r"\b(?:[وفبك]?ال|و?لل)(\w{2,})")
_ARABIC_PROCLITIC_PATTERN = re.compile(r"\b[وفبل](\w{3,})")
_HASHTAG_PATTERN = re.compile(r"#\w+")


def _normalize_text(text: str) -> str:
    stripped_text = _IGNORABLE_MARK_PATTERN.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", stripped_text).replace("ى", "ي").replace("ة", "ه")


def _extract_bigrams(run: str) -> list[str]:
    return [run[index : index + 2] for index in range(len(run) - 1)]


def extract_terms(text: str) -> str:
    """Return the index terms of `text`, space-separated. Unspaced scripts give characters and bigrams."""
    if "#" in text:
        text = " ".join([text, *map(split_hashtag, _HASHTAG_PATTERN.findall(text))])
    if text.isascii():
        return text.encode().translate(_ASCII_TRANSLATION_TABLE).decode()
    # Only non-ASCII chunks need Unicode normalisation; often they are just a quotation mark or an emoji.
    chunks = text.split()
    ascii_terms = " ".join(filter(str.isascii, chunks)).encode().translate(_ASCII_TRANSLATION_TABLE).decode()
    text = _normalize_text(" ".join(filterfalse(str.isascii, chunks)))
    terms = (
        _WORD_PATTERN.findall(text)
        + _ARABIC_ARTICLE_PATTERN.findall(text)
        + _ARABIC_PROCLITIC_PATTERN.findall(text)
    )
    for run in _UNSPACED_RUN_PATTERN.findall(text):
        terms += [*run, *_extract_bigrams(run)]
    return " ".join([ascii_terms, *terms])


def _parse_query(query: str) -> list[tuple[str, bool]]:
    """Return each term that a matching tweet must have, and whether it matches as a prefix."""
    query = _ARABIC_ARTICLE_PATTERN.sub(r"\1", _normalize_text(query))
    words = [
        (word[:MAX_TERM_LENGTH], len(word) >= MIN_PREFIX_LENGTH - (not word.isascii()) and not word.isdigit())
        for word in _WORD_PATTERN.findall(query)
    ]
    return words + [
        (term, False)
        for run in _UNSPACED_RUN_PATTERN.findall(query)
        for term in _extract_bigrams(run) or [run]
    ]


def _build_project_term(project: Project) -> str:
    """Return the term that is indexed for every tweet of `project`. No text or query can produce it."""
    return f"§{project.id}"


def build_match_subquery(project: Project, query: str, id_range: tuple[int, int] | None = None) -> RawSQL:
    """Return a subquery for the ids of the groups that match every word of `query`, within `id_range`."""
    numbers, words = number_search.extract_numbers(_normalize_text(query))
    # A query without words searches for a term that no tweet has.
    terms = dict.fromkeys(_parse_query(words) or ([] if numbers else [("§", False)]))
    if connection.vendor == "postgresql":
        column, match_condition, regex_operator = "group_id", "terms @@ %s::tsquery", "~"
        quote, prefix_marker, join_all, join_any = "'{}'".format, ":*", " & ".join, " | ".join
    else:
        column, match_condition, regex_operator = "rowid", f"{INDEX_TABLE} MATCH %s", "REGEXP"
        quote, prefix_marker, join_all, join_any = '"{}"'.format, "*", " AND ".join, " OR ".join
    project_clause = quote(_build_project_term(project))
    clauses = [quote(term) + prefix_marker * is_prefix for term, is_prefix in terms]
    condition, number_params = match_condition, []
    for number in numbers:
        spellings = [(number.digits,), *number.groupings]
        clauses.append(f"({join_any(f'({join_all(map(quote, groups))})' for groups in spellings)})")
        # CASE fixes the order of evaluation, so the text is read only if the ungrouped term is absent.
        condition += (
            f" AND CASE WHEN {column} IN (SELECT {column} FROM {INDEX_TABLE} WHERE {match_condition})"
            f" THEN TRUE ELSE (SELECT g.text {regex_operator} %s FROM annotator_group g"
            f" WHERE g.id = {INDEX_TABLE}.{column}) END"
        )
        number_params += [join_all([quote(number.digits), project_clause]), number.grouped_pattern]
    if id_range:
        condition += f" AND {column} BETWEEN %s AND %s"
    params = [join_all([*clauses, project_clause]), *number_params, *(id_range or ())]
    return RawSQL(f"SELECT {column} FROM {INDEX_TABLE} WHERE {condition}", params)


def count_matches(project: Project, query: str, limit: int) -> int:
    """Return the number of groups that match every word of `query`, up to `limit`."""
    subquery = build_match_subquery(project, query)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT COUNT(*) FROM ({subquery.sql} LIMIT %s) matches", [*subquery.params, limit])
        return int(cursor.fetchone()[0])


def find_highlight_words(query: str, texts: Iterable[str]) -> set[str]:
    """Return the words of `texts` that match `query`, in their original spelling."""
    numbers, words = number_search.extract_numbers(_normalize_text(query))
    query_terms = _parse_query(words) + [(number.digits, False) for number in numbers]
    all_text, highlight_words = "\n".join(texts), set(_UNSPACED_RUN_PATTERN.findall(query))
    for number in numbers:
        highlight_words.update(re.findall(number.grouped_pattern, all_text))
    exact_terms = {term for term, _ in query_terms}
    prefixes = tuple(term for term, is_prefix in query_terms if is_prefix)
    search_terms = re.compile("|".join(exact_terms), re.IGNORECASE).search
    chunks = " ".join(chunk for chunk in set(all_text.split()) if not chunk.isascii() or search_terms(chunk))
    for word in set(_WORD_PATTERN.findall(chunks)):
        if any(
            word_term in exact_terms or word_term.startswith(prefixes)
            for word_term in extract_terms(word).split()
        ):
            highlight_words.add(word)
    return highlight_words


def index_groups(project: Project, groups: Iterable[tuple[int, str]]) -> None:
    """Add `groups` to the index. Each is a group id and the result of `extract_terms` for its text."""
    require_project_transaction(project.id)
    rows = _append_project_term(project, groups)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {INDEX_TABLE} (group_id, terms) FROM STDIN") as copy:
                for group_id, terms in rows:
                    copy.write_row((group_id, " ".join(term[:MAX_TERM_LENGTH] for term in terms.split())))
        else:
            cursor.executemany(f"INSERT INTO {INDEX_TABLE} (rowid, terms) VALUES (%s, %s)", rows)


def unindex_groups(project: Project, groups: Iterable[tuple[int, str]]) -> None:
    """Remove `groups` from the index. A contentless FTS5 table needs the terms that were indexed."""
    require_project_transaction(project.id)
    rows = _append_project_term(project, groups)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(
                f"DELETE FROM {INDEX_TABLE} WHERE group_id = ANY(%s)", [[group_id for group_id, _ in rows]]
            )
        else:
            cursor.executemany(
                f"INSERT INTO {INDEX_TABLE} ({INDEX_TABLE}, rowid, terms) VALUES ('delete', %s, %s)", rows
            )


def _append_project_term(project: Project, groups: Iterable[tuple[int, str]]) -> list[tuple[int, str]]:
    # Sorted, because FTS5 starts a new segment whenever a rowid is lower than the previous one.
    project_term = _build_project_term(project)
    return [(group_id, f"{terms} {project_term}") for group_id, terms in sorted(groups)]


def purge_deleted_terms() -> None:
    """Erase the terms of deleted groups by merging FTS5's segments, which otherwise only mask them."""
    if connection.vendor != "sqlite":
        return
    with connection.cursor() as cursor:
        page_count = -500  # A negative count starts a merge of all segments; a positive one continues it.
        while True:
            previous_change_count = connection.connection.total_changes
            cursor.execute(
                f"INSERT INTO {INDEX_TABLE} ({INDEX_TABLE}, rank) VALUES ('merge', %s)", [page_count]
            )
            if connection.connection.total_changes - previous_change_count < 2:
                return
            page_count = 500


@runner.define_job("search.purge_soon", "Erasing deleted tweets' words", priority=7, hidden=True)
def purge_index(step: runner.JobStep) -> None:
    purge_deleted_terms()
    step.finish_job()


def rebuild_index() -> None:
    """Rebuild the index for every project. It is not a model's table, so a restored database needs this."""
    with connection.cursor() as cursor:
        delete_all_sql = f"INSERT INTO {INDEX_TABLE} ({INDEX_TABLE}) VALUES ('delete-all')"
        cursor.execute(f"TRUNCATE {INDEX_TABLE}" if connection.vendor == "postgresql" else delete_all_sql)
    for project in Project.objects.all():
        group_ids = list(project.groups.order_by("id").values_list("id", flat=True))
        for ids in batched(group_ids, 5000, strict=False):
            texts = Group.objects.filter(id__among=ids).values_list("id", "text")
            rows = [(group_id, extract_terms(text)) for group_id, text in texts]
            with project_transaction(project):
                index_groups(project, rows)
