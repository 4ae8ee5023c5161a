"""Fine-tunes a BERT-style encoder with torch. Only the deep method imports this."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import tokenizers
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from classifier.arrays import FloatArray, IntArray, LabelArray
from classifier.encoder import EncoderUnavailable, resolve_model_file
from classifier.hyperparameters import (
    DROPOUT,
    ENCODER_LEARNING_RATE,
    HEAD_LEARNING_RATE,
    LENGTH_BUCKET_NOISE,
    MAX_EPOCHS,
    MAX_GRADIENT_NORM,
    MAX_STEPS,
    MAX_TEACHER_TOKENS,
    MIN_STEPS,
    TARGET_EPOCHS,
    TEACHER_BATCH_SIZE,
    WARMUP_SLOPE,
)
from classifier.problem import UNKNOWN, YES, NotTrainable, ProgressCallback
from classifier.text import extract_body


class Teacher:
    """BERT (Devlin et al., 2019) with mean pooling and a linear head, over a checkpoint's own tensors."""

    def __init__(
        self, checkpoint_name: str, class_count: int, is_exclusive: bool, progress_callback: ProgressCallback
    ) -> None:
        try:
            config_path, weights_path, tokenizer_path = (
                resolve_model_file(checkpoint_name, (filename,))
                for filename in ("config.json", "model.safetensors", "tokenizer.json")
            )
        except EncoderUnavailable as error:
            raise NotTrainable(f"The deep method has nothing to fine-tune. {error}") from error
        self._config = json.loads(Path(config_path).read_text(encoding="utf-8"))
        if self._config.get("model_type") != "bert":
            raise NotTrainable(f"The deep method fine-tunes BERT encoders, and {checkpoint_name} is not one.")
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self.weights = {
            key.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): value.float()
            for key, value in load_file(weights_path, self._device).items()
        }
        self.weights["head.weight"] = torch.zeros(
            class_count, self._config["hidden_size"], device=self._device
        )
        self.weights["head.bias"] = torch.zeros(class_count, device=self._device)
        raw_tokenizer = tokenizers.Tokenizer.from_file(tokenizer_path)
        raw_tokenizer.padding, raw_tokenizer.truncation = None, tokenizers.Truncation(MAX_TEACHER_TOKENS)
        self._tokenizer = raw_tokenizer.compile()
        self._is_exclusive, self._progress_callback = is_exclusive, progress_callback

    def fit(self, texts: Sequence[str], labels: LabelArray, rng: np.random.Generator) -> None:
        """Fine-tune the encoder layers and the head on `labels`, of shape (texts, classes).

        The embeddings are frozen: a small training set would update few of them, at a high cost per step.
        """
        token_ids = self._tokenize_texts(texts)
        steps_per_epoch = math.ceil(len(texts) / TEACHER_BATCH_SIZE)
        step_count = min(
            max(TARGET_EPOCHS * steps_per_epoch, MIN_STEPS), MAX_EPOCHS * steps_per_epoch, MAX_STEPS
        )
        encoder_parameters, head_parameters = (
            [value.requires_grad_() for key, value in self.weights.items() if key.startswith(prefix)]
            for prefix in ("encoder.layer", "head")
        )
        parameter_groups = [
            {"params": encoder_parameters, "lr": ENCODER_LEARNING_RATE},
            {"params": head_parameters, "lr": HEAD_LEARNING_RATE},
        ]
        optimiser = torch.optim.AdamW(parameter_groups, fused=True)
        scheduler = torch.optim.lr_scheduler.LambdaLR(
            optimiser,
            lambda step_index: min(WARMUP_SLOPE * (step_index + 1), step_count - step_index) / step_count,
        )
        torch.manual_seed(int(rng.integers(2**31)))
        known_mask, positive_mask = (
            torch.tensor(mask, device=self._device).float() for mask in (labels != UNKNOWN, labels == YES)
        )
        positive_weight = (
            (known_mask - positive_mask).sum(0).clamp(min=1) / positive_mask.sum(0).clamp(min=1)
        ).sqrt()
        for step, rows in zip(range(step_count), _iter_shuffled_batches(token_ids, rng), strict=False):
            self._progress_callback(f"fine-tuning, step {step + 1:,} of {step_count:,}")
            logits = self._compute_logits([token_ids[row] for row in rows], DROPOUT)
            if self._is_exclusive:
                loss = functional.cross_entropy(logits, positive_mask[rows])
            else:
                loss = functional.binary_cross_entropy_with_logits(
                    logits, positive_mask[rows], known_mask[rows], pos_weight=positive_weight
                )
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(encoder_parameters, MAX_GRADIENT_NORM)
            optimiser.step()
            scheduler.step()

    @torch.inference_mode()
    def predict_logits(self, texts: Sequence[str]) -> FloatArray:
        token_ids = self._tokenize_texts(texts)
        order = np.argsort([len(sequence) for sequence in token_ids], kind="stable")
        logits = np.empty((len(texts), len(self.weights["head.bias"])), np.float32)
        for start in range(0, len(texts), 4 * TEACHER_BATCH_SIZE):
            self._progress_callback(f"reading tweet {start + 1:,} of {len(texts):,}")
            rows = order[start : start + 4 * TEACHER_BATCH_SIZE]
            logits[rows] = self._compute_logits([token_ids[row] for row in rows], 0).cpu().numpy()
        return logits

    def _tokenize_texts(self, texts: Sequence[str]) -> list[list[int]]:
        return [
            encoding.ids for encoding in self._tokenizer.encode_batch([extract_body(text) for text in texts])
        ]

    def _compute_logits(self, token_ids: list[list[int]], dropout: float) -> Tensor:
        weights, config = self.weights, self._config
        # Few distinct shapes let torch reuse its compiled kernels.
        padded_length = 4 * math.ceil(max(map(len, token_ids)) / 4)
        input_ids = torch.tensor(
            [sequence + [-1] * (padded_length - len(sequence)) for sequence in token_ids], device=self._device
        )
        attention_mask = input_ids >= 0

        def apply_linear(name: str, inputs: Tensor) -> Tensor:
            return functional.linear(inputs, weights[f"{name}.weight"], weights[f"{name}.bias"])

        def apply_layer_norm(name: str, inputs: Tensor) -> Tensor:
            scale, shift = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]
            return functional.layer_norm(inputs, scale.shape, scale, shift, config["layer_norm_eps"])

        embeddings = (
            weights["embeddings.word_embeddings.weight"][input_ids.clamp(min=0)]
            + weights["embeddings.position_embeddings.weight"][:padded_length]
            + weights["embeddings.token_type_embeddings.weight"][0]
        )
        hidden = functional.dropout(apply_layer_norm("embeddings", embeddings), dropout)
        with torch.autocast(self._device, torch.bfloat16, enabled=_has_bfloat16(self._device)):
            for layer in (f"encoder.layer.{index}" for index in range(config["num_hidden_layers"])):
                query, key, value = (
                    apply_linear(f"{layer}.attention.self.{projection}", hidden)
                    .unflatten(-1, (config["num_attention_heads"], -1))
                    .transpose(1, 2)
                    for projection in ("query", "key", "value")
                )
                attention_output = functional.scaled_dot_product_attention(
                    query, key, value, attention_mask[:, None, None]
                )
                attention_output = apply_linear(
                    f"{layer}.attention.output.dense", attention_output.transpose(1, 2).flatten(2)
                )
                hidden = apply_layer_norm(f"{layer}.attention.output", hidden + attention_output)
                intermediate = functional.gelu(apply_linear(f"{layer}.intermediate.dense", hidden))
                hidden = apply_layer_norm(
                    f"{layer}.output", hidden + apply_linear(f"{layer}.output.dense", intermediate)
                )
        pooled = (hidden * attention_mask[..., None]).sum(1) / attention_mask.sum(1, keepdim=True)
        return apply_linear("head", functional.dropout(pooled, dropout))


def _has_bfloat16(device: str) -> bool:
    """Return whether `device` supports bfloat16 natively. Emulation is far slower than float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _iter_shuffled_batches(token_ids: list[list[int]], rng: np.random.Generator) -> Iterator[IntArray]:
    """Yield batches of row indices indefinitely, bucketed by length to minimise padding."""
    lengths = np.array([len(sequence) for sequence in token_ids])
    while True:
        order = np.argsort(lengths + rng.normal(0, LENGTH_BUCKET_NOISE, len(lengths)))
        batches = np.array_split(order, math.ceil(len(order) / TEACHER_BATCH_SIZE))
        yield from (batches[index] for index in rng.permutation(len(batches)))
