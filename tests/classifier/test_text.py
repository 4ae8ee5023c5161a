import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classifier.text import compute_text_hash, detect_script, extract_body


def test_the_body_has_no_links_or_retweet_prefix():
    assert extract_body("RT @a: rt @b  Bridge\ndown https://t.co/x www.example.org now") == "Bridge down now"


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.text("abcé水12", min_size=1, max_size=5), min_size=1, max_size=5))
def test_case_spacing_links_and_retweets_do_not_change_the_hash(words):
    duplicate = f"RT @someone: {'  '.join(words).upper()} http://t.co/1"
    assert compute_text_hash(duplicate) == compute_text_hash(" ".join(words))


@pytest.mark.parametrize(("text", "other_text"), [("66 dead", "72 dead"), ("http://t.co/a", "http://t.co/b")])
def test_a_different_number_or_bare_link_changes_the_hash(text, other_text):
    assert compute_text_hash(text) != compute_text_hash(other_text)


@pytest.mark.parametrize(
    ("text", "script"),
    [
        ("Água já", "Latin"),
        ("पानी #NepalEarthquake @someone http://t.co/abcdefgh", "Devanagari"),
        ("نحتاج ماء", "Arabic"),
        ("需要饮用水", "Han"),
        ("飲料水が必要", "Kana"),
        ("🙏", "Latin"),
        ("ջուր", "Other"),
    ],
)
def test_the_script_is_that_of_most_letters_outside_tags_and_links(text, script):
    assert detect_script(text) == script
