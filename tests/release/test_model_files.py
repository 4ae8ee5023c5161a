import pytest

from classifier.model import Model
from tests.release.fixtures import EXPECTED, assert_matches


@pytest.mark.parametrize("method", ["standard", "paper"])
def test_an_exported_model_predicts_the_same(method, release_files, tmp_path):
    expected, texts = EXPECTED["model_files"][method], EXPECTED["texts"]
    release_model = Model.load(release_files / f"{method}.npz")
    release_model.save(tmp_path / "saved.npz")

    for model in (release_model, Model.load(tmp_path / "saved.npz")):
        assert model.predict(texts) == expected["labels"]
        assert_matches(model.scores(texts, None).tolist(), expected["scores"], tolerance=1e-3)
