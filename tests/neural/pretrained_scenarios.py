"""A tiny DistilBERT with random weights, written without the time of importing transformers."""

import atexit
import json
import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from skconcepts.neural import FineTunedClassifier, PretrainedEncoder, PretrainedPredictor
from tests.contract.scenario import Scenario

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abcdefghijkl"]
WIDTH, POSITIONS = 16, 32


def write_tiny_model(folder, seed=0):
    from safetensors.numpy import save_file

    shapes = {
        "distilbert.embeddings.word_embeddings": (len(WORDS), WIDTH),
        "distilbert.embeddings.position_embeddings": (POSITIONS, WIDTH),
        "distilbert.embeddings.LayerNorm": (WIDTH,),
        "pre_classifier": (WIDTH, WIDTH),
        "classifier": (2, WIDTH),
    }
    for layer in (f"distilbert.transformer.layer.{at}" for at in range(2)):
        names = [
            *(f"attention.{part}_lin" for part in ("q", "k", "v", "out")),
            "ffn.lin1",
            "ffn.lin2",
        ]
        shapes |= {f"{layer}.{name}": (WIDTH, WIDTH) for name in names}
        shapes |= {f"{layer}.{name}_layer_norm": (WIDTH,) for name in ("sa", "output")}
    rng, tensors = np.random.default_rng(seed), {}
    for name, shape in shapes.items():
        tensors[f"{name}.weight"] = rng.normal(len(shape) == 1, 0.25, shape).astype(np.float32)
        if not name.endswith("_embeddings"):
            tensors[f"{name}.bias"] = np.zeros(shape[0], np.float32)
    config = {"model_type": "distilbert", "vocab_size": len(WORDS), "n_layers": 2, "n_heads": 2}
    config |= {"dim": WIDTH, "hidden_dim": WIDTH, "max_position_embeddings": POSITIONS}
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "vocab.txt").write_text("\n".join(WORDS))
    return str(folder)


def letter_texts(n_rows=90):
    """The label tells which letters are common. Some texts are too long for the tiny model."""
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % 2
    letters = (WORDS[5:13], WORDS[9:])
    return [" ".join(rng.choice(letters[label], rng.integers(2, 45))) for label in y], y


def scenarios():
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    # In single precision, a row's batch shows in the sixth digit.
    tiny, data = {"model": write_tiny_model(folder), "dtype": "float64"}, letter_texts()
    bad = {"model": 3, "revision": 3, "long_text": "cut", "max_length": 33, "batch_size": 0}
    bad |= {"device": "abacus", "dtype": "int8", "verbose": -1}
    return [
        Scenario(
            PretrainedEncoder(**tiny),
            *data,
            {"pooling": ["mean", "max"]},
            bad | {"pooling": "median", "normalize": "yes", "prefix": 1},
            LogisticRegression(),
            "neg_log_loss",
            min_checks=1,
        ),
        Scenario(
            FineTunedClassifier(**tiny, max_iter=2, learning_rate=0.01, random_state=0),
            *data,
            {"unfreeze": [0, 1]},
            bad
            | {"unfreeze": 3, "pooling": "median", "learning_rate": 0, "max_iter": 0, "tol": -1}
            | {"early_stopping": 1, "validation_fraction": 1, "n_iter_no_change": 0}
            | {"random_state": -1},
            scoring="neg_log_loss",
            min_checks=1,
        ),
        Scenario(
            PretrainedPredictor(**tiny, labels={"LABEL_0": 1, "LABEL_1": 0}),
            *data,
            {"max_length": [8, 32]},
            bad
            | {"task": "poetry", "labels": {"z": 1}, "threshold": 1, "prompt": 1}
            | {"max_new_tokens": 0, "generate_options": 1, "random_state": -1},
            scoring="neg_log_loss",
            min_checks=1,
        ),
    ]


SCENARIOS = scenarios() if find_spec("transformers") else []
