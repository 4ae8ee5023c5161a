"""Sentence vectors from an ONNX encoder on the Hugging Face hub or in a local directory."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from classifier.hyperparameters import MAX_TOKENS
from classifier.text import extract_body
from classifier.validation import validate_texts

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
_MODEL_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")

Vectors = NDArray[np.float32]


class EncoderUnavailable(Exception):
    """The encoder is damaged, or neither on this machine nor downloadable."""


class Encoder:
    """Turns tweets into unit vectors. Create it after any fork: its threads do not survive one."""

    def __init__(self, name: str = DEFAULT_ENCODER) -> None:
        self.name = name
        model_path = resolve_model_file(name, _MODEL_FILES)
        tokenizer_path = resolve_model_file(name, ("tokenizer.json",))
        try:
            self._load_files(model_path, tokenizer_path)
        except Exception as error:  # Neither library's exceptions have a more specific base class.
            raise EncoderUnavailable(
                f"The encoder {name} cannot be loaded ({type(error).__name__}). Its files in "
                f"{Path(tokenizer_path).parent} may be damaged."
            ) from error

    def _load_files(self, model_path: str, tokenizer_path: str) -> None:
        import onnxruntime
        import tokenizers

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model_path, options)
        self._input_names = {model_input.name for model_input in self._session.get_inputs()}
        tokenizer = tokenizers.Tokenizer.from_file(tokenizer_path)
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        test_vector = self._embed_tokens(self._tokenizer.encode("width").ids)
        if not (np.isfinite(test_vector).all() and test_vector.any()):
            raise ValueError(f"{model_path} returns a zero or non-finite vector.")
        self.dimension = len(test_vector)

    def encode(self, texts: Iterable[str]) -> Vectors:
        """Return unit vectors of shape (texts, dimension). Each is independent of the other texts."""
        texts = validate_texts(texts)
        # An int8 model scales its activations per call, so batching would make the vectors interdependent.
        token_ids = [
            encoding.ids for encoding in self._tokenizer.encode_batch([extract_body(text) for text in texts])
        ]
        with ThreadPoolExecutor(os.cpu_count()) as executor:
            embeddings = np.array(list(executor.map(self._embed_tokens, token_ids)), dtype=np.float32)
        return dequantize_vectors(quantize_vectors(embeddings.reshape(len(texts), self.dimension)))

    def _embed_tokens(self, token_ids: list[int]) -> Vectors:
        input_ids = np.array([token_ids], dtype=np.int64)
        inputs = {
            "input_ids": input_ids,
            "attention_mask": np.ones_like(input_ids),
            "token_type_ids": np.zeros_like(input_ids),
        }
        output = self._session.run(None, {name: inputs[name] for name in self._input_names})[0][0]
        return output.mean(axis=0) if output.ndim == 2 else output


@cache
def load_encoder(name: str = DEFAULT_ENCODER) -> Encoder:
    """Return the process's shared encoder for `name`. Raises `EncoderUnavailable`."""
    return Encoder(name)


def quantize_vectors(vectors: Vectors) -> NDArray[np.int8]:
    """Return `vectors` as int8, each scaled to the full range. Only their directions are preserved."""
    return np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True))).astype(np.int8)


def dequantize_vectors(codes: NDArray[np.int8]) -> Vectors:
    """Return the unit vectors that the int8 `codes` represent."""
    vectors = codes.astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def resolve_model_file(encoder_name: str, filenames: Sequence[str]) -> str:
    """Return the path of the first of `filenames` that the encoder has, downloading it unless cached."""
    if Path(encoder_name).is_dir():
        for filename in filenames:
            if (Path(encoder_name) / filename).is_file():
                return str(Path(encoder_name) / filename)
        raise EncoderUnavailable(f"The folder {encoder_name} holds no {Path(filenames[-1]).name}.")

    import huggingface_hub
    from huggingface_hub.errors import RemoteEntryNotFoundError

    try:
        for filename in filenames:
            if isinstance(cached_path := huggingface_hub.try_to_load_from_cache(encoder_name, filename), str):
                return cached_path
        for filename in filenames:
            try:
                return huggingface_hub.hf_hub_download(encoder_name, filename)
            except RemoteEntryNotFoundError:
                continue
    except Exception as error:  # The hub client raises from several HTTP and file libraries.
        reason = type(error).__name__
        raise EncoderUnavailable(f"The encoder {encoder_name} could not be downloaded ({reason}).") from error
    raise EncoderUnavailable(f"The encoder {encoder_name} has no {Path(filenames[-1]).name}.")
