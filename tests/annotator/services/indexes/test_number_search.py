from hypothesis import given
from hypothesis import strategies as st

from annotator.services.indexes import full_text, number_search
from annotator.services.tweets import queries
from annotator.services.tweets.filters import Filters
from tests.builders import add_tweets

SPELLINGS = ["25000 tents", "25,000 tents", "Unos 25.000 heridos", "25\u202f000 abris", "$25,000.50 raised"]
OTHER_NUMBERS = ["25 dead and 3,000 hurt", "125,000 tents in 25 camps", "25,000,000 people", "1,25,000 tents"]


def search_texts(project, query):
    filters = Filters(q=query)
    texts = {summary.text for summary in queries.get_tweet_page(project, filters).summaries}
    assert queries.count_matching_groups(project, filters, 100) == len(texts)
    assert set(queries.get_matching_groups(project, filters).values_list("text", flat=True)) == texts
    assert full_text.count_matches(project, query, 100) == len(texts)
    return texts


def test_every_spelling_of_a_number_finds_the_same_tweets(project):
    add_tweets(project, SPELLINGS + OTHER_NUMBERS)
    for query in ("25000", "25,000", "25.000", "２５０００"):
        assert search_texts(project, query) == set(SPELLINGS)
    assert search_texts(project, "tents 25000") == {"25000 tents", "25,000 tents"}
    assert search_texts(project, "1,25,000") == {"125,000 tents in 25 camps", "1,25,000 tents"}
    assert search_texts(project, "25000 3000") == set()


def test_a_number_search_can_be_limited_to_an_id_range(project):
    first, second = add_tweets(project, ["25,000 tents", "25000 blankets"])
    subquery = full_text.build_match_subquery(project, "25000", (first.id, second.id - 1))
    assert list(project.groups.filter(id__in=subquery)) == [first]


def test_a_number_is_highlighted_in_the_spelling_of_each_tweet():
    texts = ["25,000 tents", "25000 tents for 25 camps"]
    assert full_text.find_highlight_words("25.000", texts) == {"25,000", "25000"}


@given(st.integers(1000, 10**15 - 1))
def test_a_number_and_its_grouped_spelling_parse_alike(value):
    (number,), remainder = number_search.extract_numbers(f"about {value:,} tents {value}")
    assert (number.digits, remainder.split()) == (str(value), ["about", "tents"])
    assert ",".join(number.groupings[0]) == f"{value:,}"
