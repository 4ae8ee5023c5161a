import pytest

from detector.terms import split_words


@pytest.mark.parametrize(
    "words",
    [
        "Nepal Quake",
        "CO flood",
        "CO Flood",
        "YYC flood",
        "LAX shooting",
        "US Army",
        "I Stand With A Town",
        "NGOs",
    ],
)
def test_a_hashtag_is_split_into_its_words(words):
    assert split_words("#" + words.replace(" ", "")) == words.split()


@pytest.mark.parametrize("text", ["饮用水", "みず", "コーヒー", "ฝนตก", "ລາວ", "ទឹក", "ရေကြီး"])
def test_an_unspaced_script_is_split_into_characters(text):
    assert split_words(f"SOS{text}") == ["SOS", *text]
