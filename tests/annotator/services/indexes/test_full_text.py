import pytest
from django.db import connection
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.services.indexes import full_text
from annotator.services.projects import lifecycle
from annotator.services.tweets import deletion, queries
from annotator.services.tweets.filters import Filters
from tests.builders import add_tweets

TEXTS = {
    "tents": "Tents needed NEAR the river #FloodRelief",
    "warning": 'Storm warning: "66 dead" or more, says @met_office',
    "war": "Like a war zone in São Paulo… 660 homes gone",
    "hindi": "काठमाडौंमा पानी की ज़रूरत है",
    "drink": "पीना मना है",
    "arabic": "نحتاج إلى المِياه والخيام #Aleppo",
    "chinese": "地震后急需饮用水和帐篷",
    "ground": "震后地面开裂",
}


def search_names(project, query):
    filters = Filters(q=query)
    page_texts = {summary.text for summary in queries.get_tweet_page(project, filters).summaries}
    assert page_texts == set(queries.get_matching_groups(project, filters).values_list("text", flat=True))
    return {name for name, text in TEXTS.items() if text in page_texts}


def test_words_are_found_in_every_script_and_syntax_is_plain_text(project):
    add_tweets(project, TEXTS.values())
    expected = {
        "TENT": {"tents"}, "river tents": {"tents"}, "river storm": set(), "war": {"war"}, "66": {"warning"},
        "#floodrelief": {"tents"}, "relief": {"tents"}, "@met_office": {"warning"}, "sao paulo": {"war"},
        '"66 dead': {"warning"}, "NEAR(tents river)": {"tents"}, "tents OR storm": set(), "tent*": {"tents"},
        "-storm": {"warning"}, "*": set(), "' & !:*": set(), f"§{project.id}": set(),
        "पानी": {"hindi"}, "जरूरत": {"hindi"}, "काठमाडौं": {"hindi"},
        "مياه": {"arabic"}, "الخيام": {"arabic"}, "الى": {"arabic"}, "aleppo": {"arabic"},
        "地震": {"chinese"}, "饮用水": {"chinese"}, "水": {"chinese"}, "震后": {"chinese", "ground"},
    }  # fmt: skip
    assert {query: search_names(project, query) for query in expected} == expected


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("饮用水", "饮 用 水 饮用 用水"),
        ("みず", "み ず みず"),
        ("コーヒー", "コ ー ヒ ー コー ーヒ ヒー"),
        ("ฝนตก", "ฝ น ต ก ฝน นต ตก"),
        ("ລາວ", "ລ າ ວ ລາ າວ"),
        ("ទឹក", "ទ ឹ ក ទឹ ឹក"),
        ("ရေ", "ရ ေ ရေ"),
    ],
)
def test_the_stored_terms_of_an_unspaced_script_are_its_characters_and_bigrams(text, terms):
    assert full_text.extract_terms(text).split() == terms.split()


def test_a_search_stays_within_its_project(project):
    add_tweets(lifecycle.create_project("Other"), [TEXTS["tents"]])
    assert search_names(project, "tents") == set()


@settings(max_examples=40)
@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1, max_size=30))
def test_any_text_is_a_query_that_finds_itself(project, text):
    [group] = add_tweets(project, [f"help {text}"])
    assert group in queries.get_matching_groups(project, Filters(q=group.text))


def test_matches_are_highlighted_in_their_original_spelling():
    texts = ["Tents, a TENT, content", "São Paulo", "地震后"]
    assert full_text.find_highlight_words("tent sao 地震", texts) == {"Tents", "TENT", "São", "地震"}


def test_the_index_can_be_rebuilt(project):
    add_tweets(project, TEXTS.values())
    full_text.rebuild_index()
    assert search_names(project, "tent") == {"tents"}


@pytest.mark.skipif(connection.vendor != "sqlite", reason="FTS5 alone keeps deleted words")
def test_a_purge_leaves_no_term_of_a_deleted_tweet(transactional_db, project):
    def read_index_blocks():
        with connection.cursor() as cursor:
            cursor.execute("SELECT block FROM annotator_search_data")
            return b"".join(block for (block,) in cursor.fetchall())

    _, deleted_group = add_tweets(project, ["Road is open", "Trapped at quixotry"])
    assert b"uixotry" in read_index_blocks()
    deletion.delete_tweets(project, deleted_group.tweets.values_list("id", flat=True))
    assert project.jobs.filter(kind=full_text.purge_index.name).exists()
    full_text.purge_deleted_terms()
    assert b"uixotry" not in read_index_blocks()
    assert full_text.count_matches(project, "road", 9) == 1
