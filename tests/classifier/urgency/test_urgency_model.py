"""The texts here are model-written, and are not among the model's examples."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classifier.encoder import load_encoder
from classifier.urgency.cues import extract_features
from classifier.urgency.model import UrgencyModel

CALLS_FOR_HELP = [
    "3 children trapped under collapsed house, still alive, send rescue NOW",
    "Necesitamos ayuda urgente, hay heridos atrapados en el edificio",
    "Des enfants sont piégés dans une maison effondrée, aidez-nous",
    "Crianças soterradas no deslizamento, precisamos de resgate",
    "Anak tertimbun longsor, tolong segera",
    "Дети под завалами, помогите",
    "ساعدونا الأطفال تحت الأنقاض",
    "बाढ़ में बच्चे फंसे हैं बचाओ",
    "至急、子どもが生き埋めです。救助お願いします",
]
ROUTINE_TEXTS = [
    "Great football match in Ashby today",
    "Praying for everyone in Nepal",
    "Hoy comemos paella con la familia",
    "Сегодня хорошая погода",
    "今日はいい天気ですね",
    "https://example.org",
]


def build_inputs(texts, encoder):
    vectors = encoder.encode(texts) if encoder else np.zeros((0, 0), np.float32)
    return texts, np.full(len(texts), bool(encoder)), vectors


@pytest.fixture(params=["words", "encoder"])
def encoder(request):
    return load_encoder() if request.param == "encoder" else None


def test_calls_for_help_score_above_one_half_and_routine_texts_below(encoder):
    texts = CALLS_FOR_HELP + ROUTINE_TEXTS
    scores = UrgencyModel(encoder).predict(*build_inputs(texts, encoder))
    assert [text for text, score in zip(texts, scores, strict=True) if score > 0.5] == CALLS_FOR_HELP


def test_feedback_moves_the_scores_of_similar_texts(encoder):
    texts = [f"The sluice gate at {town} is jammed" for town in ("Ashby", "Brindle", "Corvale")]
    texts += [f"Death toll rises to {count} after the earthquake" for count in (10, 200, 3000)]
    new_inputs = build_inputs(["The sluice gate at Farrow is jammed", "Earthquake death toll rises"], encoder)
    prior = UrgencyModel(encoder)
    model = prior.fit(*build_inputs(texts, encoder), np.arange(6) < 3)
    assert np.sign(model.predict(*new_inputs) - prior.predict(*new_inputs)).tolist() == [1, -1]


def test_cues_are_found_in_hashtags_and_word_pairs_but_not_in_handles_or_links():
    features = extract_features("@trapped #PleaseHelp NIÑOS https://example.org/dead")
    assert features == {"please", "help", "ninos", ":plea", ":vulnerable"}


@settings(max_examples=30)
@given(st.lists(st.text(), max_size=3))
def test_any_texts_can_be_learnt_from_and_scored(texts):
    inputs = build_inputs(texts, None)
    scores = UrgencyModel().fit(*inputs, np.ones(len(texts), bool)).predict(*inputs)
    assert [0 <= score <= 1 for score in scores] == [True] * len(texts)
