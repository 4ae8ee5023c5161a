"""Story grouping. The tweets here are model-written."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.stories import MAX_TIME_DIFFERENCE_SECONDS, StoryIndex
from detector.story_features import extract_features
from tests.story_builders import OFFER_TEXTS


def assign_stories(texts, interval=0):
    index, story_ids = StoryIndex(), []
    for id, text in enumerate(texts):
        index.count_terms(features := extract_features(text, id * interval))
        story_ids.append(index.assign_story(features, id))
    return story_ids


@pytest.mark.parametrize(
    "texts",
    [
        OFFER_TEXTS,
        ["Army lorries bring 100,000 meals to the camps", "1 lakh meals for the camps, by army lorries"],
        ["Clinic roof fell in Sindhupalchok, staff safe", "Clinic roof fell in Sindhupalchowk, staff safe"],
        [
            "Ferry service resumes between Ashby and Farrow",
            "RT @a: Ferry service resumes between Ashby and Fa…",
        ],
        ["गोरखा में राहत सामग्री पहुंची, टेंट बांटे गए", "गोरखा में राहत सामग्री पहुंची, टेंट बांटे गए आज"],
    ],
)
def test_rewordings_form_one_story(texts):
    assert set(assign_stories(texts)) == {0}


@pytest.mark.parametrize(
    ("template", "values"),
    [
        ("Children trapped under the collapsed school in {}, send rescue now", ["Brindle", "Corvale"]),
        ("children trapped under the collapsed school in {}, send rescue now", ["brindle", "corvale"]),
        ("please send drinking water, rice, tents and blankets to {}", ["brindle", "corvale"]),
        ("{} needs drinking water, rice, tents and blankets tonight", ["Brindle", "Urgent: Corvale"]),
        ("Drinking water, rice, tents and blankets needed tonight #{}", ["Brindle", "Corvale"]),
        ("Landslide blocks the main road in {}, buses stranded", ["Sindhuli", "Sindhupalchok"]),
        ("{} children trapped under the collapsed school, send rescue now", ["3", "5", "seven"]),
        ("Families sleeping outside in ward {} need tents and blankets", ["4", "9"]),
        ("Officials say that the flood death toll has risen to {}", ["1,900", "2,500..."]),
        ("The river bridge on the hill road is {} for lorries and buses", ["safe", "not safe"]),
        ("Missing since the flood: {}, last seen near the old market", ["Mira Oduya", "Tomas Reyl"]),
        ("{} में लोग मलबे में फंसे हैं, तुरंत बचाव दल भेजें", ["गोरखा", "धादिंग"]),
    ],
)
def test_different_places_figures_names_and_negations_stay_apart(template, values):
    assert assign_stories([template.format(value) for value in values]) == list(range(len(values)))


def test_a_much_later_report_starts_a_new_story():
    assert assign_stories(OFFER_TEXTS[:2], MAX_TIME_DIFFERENCE_SECONDS + 1) == [0, 1]


@given(st.lists(st.tuples(st.sampled_from(["", 3, 250, 900]), st.sampled_from(["", "Ashby", "Farrow"]))))
def test_a_vague_report_never_links_different_figures_or_places(reports):
    texts = [
        f"{n} families need tents, rice and drinking water {town and 'in'} {town}" for n, town in reports
    ]
    for (first_id, first), (second_id, second) in combinations(
        zip(assign_stories(texts), reports, strict=True), 2
    ):
        if first_id == second_id:
            assert all(a == b or "" in (a, b) for a, b in zip(first, second, strict=True))


@given(st.text())
def test_a_copy_of_any_text_with_enough_terms_joins_its_story(text):
    assert assign_stories([f"rice tents blankets {text}"] * 2) == [0, 0]
