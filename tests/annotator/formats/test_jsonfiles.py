import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.formats import jsonfiles
from annotator.formats.rows import FormatError
from tests.annotator.formats.json_lines import to_json_lines


def test_a_malformed_line_is_reported_and_optional_keys_may_be_missing(read_rows):
    content = '{"text": "cut\n' + to_json_lines(
        {"text": "a"}, {"id": 7, "text": "b", "labels": ["x"]}, {"id": 8}, 5
    )
    assert read_rows(content, name="tweets.jsonl") == [
        (1, "It is not valid JSON: Unterminated string at column 10."),
        ("", "a", None),
        ("7", "b", ("x",)),
        (4, "It has no text."),
        (5, "“5” is not a tweet: an object with a text was expected."),
    ]


def test_a_key_that_first_appears_after_the_sample_gets_its_role(read_rows):
    content = to_json_lines(*[{"text": "a"}] * 1001, {"text": "b", "label": "x", "town": "Lim"})
    assert read_rows(content, "labels metadata", "tweets.jsonl")[-1] == (("x",), {"town": "Lim"})


def test_nul_surrogates_and_non_finite_numbers_are_sanitized_in_every_field(read_rows):
    content = r'{"id": "1\u0000", "text": "a\u0000 \ud83d", "n": NaN, "more": {"k\u0000": ["\ud83d", 1e999]}}'
    assert read_rows(content, "source_id text metadata") == [
        ("1", "a \ufffd", {"more": {"k": ["\ufffd", None]}})
    ]


@pytest.mark.parametrize("depth", [40, 100_000])
def test_deep_nesting_rejects_only_its_line(read_rows, depth):
    content = '{"text": "a", "x": ' + "[" * depth + "]" * depth + "}\n" + to_json_lines({"text": "b"})
    assert read_rows(content, "text") == [(1, "It is nested more than 32 levels deep."), "b"]


def test_a_syntax_error_in_an_array_rejects_the_file_with_its_line_number(read_rows):
    with pytest.raises(FormatError, match="Line 3 is not valid JSON"):
        read_rows('[\n{"text": "a"},\n{"text" "b"}\n]')


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.text('a "\\\n[]{},é😀', min_size=1).filter(str.strip), min_size=1), st.integers(8, 40))
def test_any_array_round_trips_with_its_line_numbers_at_any_block_size(read_rows, texts, block_size):
    content = json.dumps([{"text": text} for text in texts], indent=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jsonfiles, "_BLOCK_SIZE", block_size)
        assert read_rows(content, "line text") == [(2 + 3 * index, text) for index, text in enumerate(texts)]


def test_a_number_past_64_bits_keeps_its_digits_as_text(read_rows):
    large_integer = 10**30 + 1
    assert read_rows(
        to_json_lines({"id": large_integer, "text": "a", "n": large_integer}), "source_id metadata"
    ) == [(str(large_integer), {"n": str(large_integer)})]
