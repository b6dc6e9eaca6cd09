import pickle

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from transformers import ResNetConfig, ResNetModel

from skconcepts.neural import FineTunedClassifier
from tests.neural.pretrained_scenarios import letter_texts

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def layers_of(model):
    return {name.split(".layer.")[1][0] for name in model.weights_ if ".layer." in name}


def test_only_the_chosen_layers_are_trained_and_kept(tiny):
    def fit(unfreeze):
        return FineTunedClassifier(tiny, unfreeze=unfreeze, max_iter=1).fit(*letter_texts(20))

    assert set(fit(0).weights_) == {"head.weight", "head.bias", "centre", "scale"}
    assert layers_of(fit(1)) == {"1"}
    assert layers_of(fit(["transformer.layer.0"])) == {"0"}
    assert any("embeddings" in name for name in fit("all").history_["gradient_norm"])
    with pytest.raises(ValueError, match=r"'transformer\.layer\.0' to 'transformer\.layer\.1'"):
        fit(["encoder"])


def test_unfrozen_layers_learn_what_a_head_cannot(tiny):
    pairs = np.random.default_rng(0).integers(6, size=(400, 2))
    X, y = [f"{'abcdef'[i]} {'ghijkl'[j]}" for i, j in pairs], pairs.sum(axis=1) % 2
    options = {"learning_rate": 0.01, "n_iter_no_change": 5, "random_state": 0}
    frozen, tuned = (FineTunedClassifier(tiny, unfreeze=n, **options).fit(X, y) for n in (0, 2))
    assert frozen.score(X, y) < 0.85
    assert pickle.loads(pickle.dumps(tuned)).score(X, y) > 0.97


def test_the_end_of_a_long_text_is_learnt_from(tiny):
    X = ["a " * 70 + f"{letter} " * 8 for letter in "kl" * 10]
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        model = FineTunedClassifier(tiny, max_iter=1).fit(X, ["x", "y"] * 10)
    assert model.predict(X[:2]).tolist() == ["x", "y"]
    assert model.set_params(dtype="bfloat16").predict(X[:2]).tolist() == ["x", "y"]


def test_a_real_model_generalises_from_few_rows():
    X = ["rain all day", "sunny and warm", "a late goal", "the striker scored", "boil the rice"]
    y = ["weather", "weather", "sport", "sport", "food"]
    model = FineTunedClassifier(random_state=0).fit(X, y)
    assert model.predict(["snow storm", "football", "cook pasta"]).tolist() == y[::2]


def test_images(tmp_path):
    config = ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], layer_type="basic")
    ResNetModel(config).save_pretrained(tmp_path)
    processor = '{"image_processor_type": "ViTImageProcessor", "size": 16}'
    (tmp_path / "preprocessor_config.json").write_text(processor)
    y = np.arange(80) % 2
    X = np.random.default_rng(0).random((80, 20, 20, 3)) / 2
    X[y == 1, ..., 0] += 0.3
    model = FineTunedClassifier(tmp_path, unfreeze=1, max_iter=2, random_state=0).fit(
        X[:60], y[:60]
    )
    assert any("stages.1" in name for name in model.history_["gradient_norm"])
    assert len(model.history_["validation_loss"]) == 2
    assert pickle.loads(pickle.dumps(model)).score(X[60:], y[60:]) == 1
