from dataclasses import replace

import pytest

from detector.abstractions import TermExtractor
from detector.detect import Corpus, DetectionError, detect, get_abstraction_titles, label_set_views
from tests.detector.corpora import KNOWN_CLASSES, TOPIC_WORDS, make_corpus, make_labelled_tweets, make_tweets

TWEET = (
    "RT @desk: Today the Red Cross sent 40 tents &amp; $500 to Kathmandu, Ward Nine "
    "#NepalQuake @UN http://t.co/A1"
)


@pytest.mark.parametrize(
    ("abstraction", "terms"),
    [
        ("all", ["red", "cross", "sent", "40", "tents", "500", "kathmandu", "ward", "nepal", "quake"]),
        ("places", ["ward nine", "kathmandu", "nepal"]),
        ("names", ["red cross", "kathmandu", "ward nine"]),
        ("hashtags", ["#nepalquake"]),
        ("mentions", ["@desk", "@un"]),
        ("quantities", ["tents", "$"]),
        ("list:Aid", ["red cross", "tents"]),
    ],
)
def test_an_abstraction_keeps_one_kind_of_term(abstraction, terms):
    extractor = TermExtractor({"Aid": ["Tents", "red cross", "rice"]}, ["Ward Nine"])
    assert extractor.extract_terms(abstraction, [TWEET, ""]) == [terms, []]


def test_quantities_are_what_is_counted_and_not_letters_or_times_of_day():
    text = "10k families and 2 million litres by 9pm on the 3rd, 400 m from class 3B, 12 km away"
    assert TermExtractor({}, []).extract_terms("quantities", [text]) == [["families", "litres", "km"]]


def test_words_keep_their_vowel_signs():
    assert TermExtractor({}, []).extract_terms("all", ["नेपाल में भूकंप।"]) == [["नेपाल", "भूकंप"]]


def test_a_word_list_cannot_replace_a_built_in_abstraction():
    titles = get_abstraction_titles({"places": ["camp"]})
    assert (titles["places"], titles["list:places"]) == ("Places", "places")


def test_spacy_abstractions_name_the_missing_extra(monkeypatch):
    monkeypatch.setenv("UPWELL_SPACY_MODEL", "no_such_model")
    assert "people" not in get_abstraction_titles()
    with pytest.raises(DetectionError, match="needs the extra `entities`"):
        detect(make_corpus(), abstraction="people")


def test_views_are_sorted_by_macro_f1():
    labelled = make_labelled_tweets(dict.fromkeys(KNOWN_CLASSES, 20))
    views = label_set_views(
        replace(make_corpus(), labelled=labelled, word_lists={"Wet": TOPIC_WORDS["water"].split()})
    )
    assert [view.abstraction for view in views[:2]] == ["all", "list:Wet"]
    assert [(view.score, view.coverage) for view in views[:2]] == [(1, 1), (0.25, 0.25)]
    assert {view.score for view in views[2:]} == {0}
    # Some filler words, such as "kano", are names of cities.
    assert {view.coverage for view in views[2:] if view.abstraction != "places"} == {0}
    for name, terms in zip(KNOWN_CLASSES, views[0].terms, strict=True):
        assert len(terms) == 8
        assert set(terms) <= set(TOPIC_WORDS[name].split())


def test_views_of_a_project_with_no_labels_have_no_score():
    views = label_set_views(Corpus(KNOWN_CLASSES, make_labelled_tweets({}), make_tweets({})))
    assert {(view.score, view.terms) for view in views} == {(None, ((), (), (), ()))}


@pytest.mark.extras
@pytest.mark.parametrize(
    ("abstraction", "terms"),
    [
        ("people", ["barack obama"]),
        ("organisations", ["red cross"]),
        ("locations", ["kathmandu"]),
        ("nouns", ["water"]),
        ("verbs", ["thanked"]),
        ("adjectives", ["clean"]),
    ],
)
def test_spacy_tags_entities_and_parts_of_speech(abstraction, terms):
    text = "Barack Obama thanked the Red Cross in Kathmandu for clean water"
    assert TermExtractor({}, []).extract_terms(abstraction, [text]) == [terms]


@pytest.mark.extras
def test_a_selector_finds_a_new_country_by_spacy_locations():
    def add_countries(tweets, countries):
        texts = [
            f"Officials in {countries[tweet_id // 10_000]} said: {text}"
            for tweet_id, text in zip(tweets.ids, tweets.texts, strict=True)
        ]
        return replace(tweets, texts=texts)

    countries, corpus = ["Nepal", "Italy", "Japan", "Mexico", "Haiti"], make_corpus(cholera=40)
    country_corpus = Corpus(
        KNOWN_CLASSES, add_countries(corpus.labelled, countries), add_countries(corpus.pool, countries)
    )
    (proposal,) = detect(country_corpus, "sortprd", "locations").proposals
    assert proposal.terms == ("haiti",)
