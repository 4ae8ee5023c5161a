from dataclasses import replace

import numpy as np
import pytest

from classifier.loop import State, Trainer
from classifier.problem import NotTrainable, Settings, concatenate_tweets
from tests.classifier import corpus

pytestmark = pytest.mark.extras

PROBLEM = corpus.drop_vectors(corpus.make_problem(12, 0, 30, multi_label=False, class_cycle=(0, 1, 2)))


def test_distillation_transfers_pretrained_knowledge_to_the_linear_model():
    unseen_texts = ["surgeon hospital ambulance", "dehydration rain thirst", "housing cabin hut"]
    problem = replace(
        PROBLEM,
        pool=concatenate_tweets(PROBLEM.pool, corpus.make_labelled(unseen_texts * 5, [[0] * 3] * 15, 500)),
    )
    messages = []
    trainer = Trainer(problem, Settings("deep"), messages.append)
    state = State.from_bytes(trainer.step(trainer.step(None)).to_bytes())
    assert Trainer(problem, Settings("deep")).finish(state).predict(unseen_texts) == [
        ["medical"],
        ["water"],
        ["shelter"],
    ]
    assert messages[0] == "Teacher 1 of 3: fine-tuning, step 1 of 20"


def test_the_forward_pass_matches_the_onnx_encoder():
    import torch

    from classifier.encoder import load_encoder
    from classifier.methods.deep import TEACHER_CHECKPOINTS
    from classifier.methods.teacher import Teacher

    texts = ["The bridge is down", "We need insulin at the northern camp before the night"]
    teacher = Teacher(TEACHER_CHECKPOINTS[""], 384, is_exclusive=False, progress_callback=print)
    teacher.weights["head.weight"] = torch.eye(384)
    pooled = teacher.predict_logits(texts)
    cosines = (pooled * load_encoder().encode(texts)).sum(axis=1) / np.linalg.norm(pooled, axis=1)
    assert cosines.min() > 0.98


def test_the_progress_callback_can_cancel_fine_tuning():
    def cancel_training(message):
        raise InterruptedError(message)

    trainer = Trainer(PROBLEM, Settings("deep"), cancel_training)
    with pytest.raises(InterruptedError, match="step 1 of"):
        trainer.step(trainer.step(None))


def test_a_directory_without_a_checkpoint_is_not_trainable(tmp_path):
    trainer = Trainer(PROBLEM, Settings("deep", teacher=str(tmp_path)))
    with pytest.raises(NotTrainable, match="nothing to fine-tune"):
        trainer.step(trainer.step(None))
