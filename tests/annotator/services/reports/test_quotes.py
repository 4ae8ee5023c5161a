from datetime import UTC, datetime

from annotator.formats.rows import Row
from annotator.services.reports.quote_diversity import Candidate, QuoteSelector
from tests.builders import add_tweets, label_groups, update_rollups
from tests.report_builders import build_report


def select_indexes(texts, authors=None, limit=3):
    """Return the indexes of the texts selected among `texts`, which are followed by 20 unrelated ones."""
    texts = [*texts, *(f"word{n}a word{n}b word{n}c word{n}d #flood" for n in range(20))]
    candidates = [
        Candidate.from_text(index, index, 0, False, text, (authors or {}).get(index, ""))
        for index, text in enumerate(texts)
    ]
    return [quote.group_id for quote in QuoteSelector(candidates, limit).select_quotes(candidates, limit)]


def test_a_campaigns_hashtag_is_quoted_once_but_the_events_recurs():
    texts = [
        "Blankets handed over at dawn #AcmeCares #flood",
        "Kitchen feeds many families #acmecares #flood",
    ]
    assert select_indexes(texts) == [0, 2, 3]


def test_an_account_or_a_wording_is_quoted_once():
    assert select_indexes(["Blankets handed over", "Kitchen open, thanks @Acme"], {0: "acme"}) == [0, 2, 3]
    assert select_indexes(["Army sends 200 tents north", "Army sends 900 tents south"]) == [0, 2, 3]


def test_quotes_are_spread_over_the_period(project):
    rows = [
        Row(n, f"first{n} second{n} third{n}", posted_at=datetime(2026, 3, day, tzinfo=UTC))
        for n, day in enumerate([1] * 30 + [5, 9])
    ]
    label_groups(project, add_tweets(project, rows), "water")
    update_rollups(project)
    assert [quote.posted_at.day for quote in build_report(project).class_summaries[0].quotes] == [1, 1, 5, 9]
