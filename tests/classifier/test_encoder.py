from pathlib import Path

import numpy as np
import pytest

from classifier.encoder import (
    DEFAULT_ENCODER,
    Encoder,
    EncoderUnavailable,
    dequantize_vectors,
    load_encoder,
    quantize_vectors,
    resolve_model_file,
)

TEXTS = ["We need drinking water", "People here are thirsty", "The match starts at eight"]


def test_vectors_have_unit_length_and_reflect_semantic_similarity():
    need, thirst, match = load_encoder().encode(TEXTS)
    assert np.linalg.norm([need, thirst, match], axis=1) == pytest.approx(1, abs=1e-5)
    assert need @ thirst > need @ match + 0.3


def test_a_vector_depends_on_the_tweets_body_alone():
    retweet_vectors = load_encoder().encode([f"RT @a: {TEXTS[0]} http://t.co/x"])
    assert (retweet_vectors[0] == load_encoder().encode(TEXTS)[0]).all()


def test_quantization_round_trips_encoded_vectors():
    vectors = load_encoder().encode(TEXTS)
    assert (dequantize_vectors(quantize_vectors(vectors)) == vectors).all()


def test_no_texts_empty_texts_and_long_texts_all_encode():
    assert load_encoder().encode([]).shape == (0, 384)
    assert np.isfinite(load_encoder().encode(["", "water " * 2000])).all()


def test_a_directory_without_a_model_raises_encoder_unavailable(tmp_path):
    with pytest.raises(EncoderUnavailable, match=r"holds no model\.onnx"):
        Encoder(str(tmp_path))


@pytest.mark.parametrize("damaged_name", ["model.onnx", "tokenizer.json"])
def test_a_truncated_file_raises_encoder_unavailable(tmp_path, damaged_name):
    for name, hub_name in (("model.onnx", "onnx/model_quantized.onnx"), ("tokenizer.json", "tokenizer.json")):
        data = Path(resolve_model_file(DEFAULT_ENCODER, [hub_name])).read_bytes()
        (tmp_path / name).write_bytes(data[:5000] if name == damaged_name else data)

    with pytest.raises(EncoderUnavailable, match="may be damaged"):
        Encoder(str(tmp_path))
