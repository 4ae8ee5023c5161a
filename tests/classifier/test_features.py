import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classifier.features import LINK_TOKEN, TokenizedTexts, Vocabulary, tokenize_text

TRAINING_TEXTS = ["need water in Gorkha", "पानी चाहिए", "需要水", "66 dead"]
VOCABULARY = Vocabulary.from_tokenized_texts(TokenizedTexts.from_texts(TRAINING_TEXTS), len(TRAINING_TEXTS))


def build_dense_features(texts):
    features = VOCABULARY.build_features(TokenizedTexts.from_texts(texts))
    return features.sum_weighted_rows(np.eye(len(texts))).T


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("RT @a: Need #Water &amp; food! http://t.co/x", ["need", "water", "food", "!", LINK_TOKEN]),
        ("हमें पानी चाहिए।", ["हमें", "पानी", "चाहिए"]),
        ("نحتاج إلى ماء،", ["نحتاج", "إلى", "ماء"]),
        ("需要水 SOS", ["需", "要", "水", "sos"]),
        ("コーヒーー", ["コ", "ー", "ヒ", "ーー"]),
        ("みず", ["み", "ず"]),
        ("น้ำ", ["น้ํ", "า"]),
        ("ນ້ຳ", ["ນ້ໍ", "າ"]),
        ("ទឹក", ["ទឹ", "ក"]),
        ("ရေကြီး", ["ရေ", "ကြီး"]),
        ("Ｈelp🙏", ["help", "🙏"]),
    ],
)
def test_words_are_found_in_any_script(text, words):
    assert tokenize_text(text) == words


@pytest.mark.parametrize(("text", "variant"), [("66 dead", "72 DEAD"), ("مَاء water", "ماء wáter")])
def test_spelling_variants_have_the_same_features(text, variant):
    assert (build_dense_features([text]) == build_dense_features([variant])).all()


def test_a_misspelt_word_shares_character_n_grams():
    correct, misspelt, unrelated = build_dense_features(["water", "watter", "xylophone"])[:, 1:]
    assert correct @ misspelt > 0.1
    assert correct @ unrelated == 0


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.text(max_size=12) | st.sampled_from(TRAINING_TEXTS), min_size=1, max_size=4))
def test_a_tweets_features_do_not_depend_on_its_batch(texts):
    assert build_dense_features(texts) == pytest.approx(
        np.vstack([build_dense_features([text]) for text in texts]), abs=1e-6
    )


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.text(st.sampled_from("aZ09 _-?!$#@'.\t"), max_size=20))
def test_the_ascii_fast_path_agrees_with_the_general_tokeniser(text):
    assert tokenize_text(f"{text} é") == [*tokenize_text(text), "é"]
