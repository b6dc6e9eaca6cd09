import json
import pickle
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from skconcepts.neural import FineTunedClassifier, PretrainedEncoder, PretrainedPredictor
from skconcepts.neural._pretrained import checkpoint
from tests.neural.pretrained_scenarios import letter_texts, write_tiny_model

X, Y = letter_texts(20)
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def edit_config(folder, **settings):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | settings))


@pytest.mark.parametrize(
    ("estimator", "method"),
    [
        (PretrainedEncoder(), "transform"),
        (FineTunedClassifier(max_iter=1), "predict_proba"),
        (PretrainedPredictor(labels={"LABEL_0": 0, "LABEL_1": 1}), "predict_proba"),
    ],
)
def test_a_saved_model_follows_its_files_and_notices_a_change(tiny, estimator, method):
    expected = getattr(estimator.set_params(model=tiny).fit(X, Y), method)(X)
    saved = pickle.dumps(estimator)
    moved = tiny.rename(tiny.with_name("moved"))
    with pytest.raises(FileNotFoundError, match="If it has moved"):
        getattr(pickle.loads(saved), method)(X)
    result = getattr(pickle.loads(saved).set_params(model=moved), method)(X)
    np.testing.assert_array_equal(result, expected)
    write_tiny_model(moved, seed=1)
    with pytest.raises(ValueError, match=r"has changed since .* in model\.safetensors,"):
        getattr(pickle.loads(saved).set_params(model=moved), method)(X)


def test_a_saved_model_asks_the_hub_for_its_own_commit(tmp_path, monkeypatch):
    for seed, commit in enumerate(["old", "new"]):
        (tmp_path / commit).mkdir()
        write_tiny_model(tmp_path / commit, seed)

    def download(name, revision, allow_patterns):
        return tmp_path / (revision or main)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    main = "old"
    model = PretrainedEncoder("someone/moving").fit()
    expected, main = model.transform(X), "new"
    checkpoint._download.cache_clear()  # as in a new process
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).transform(X), expected)
    assert not np.allclose(model.fit_transform(X), expected)


def test_pickled_weights_are_refused(tiny):
    torch.save(load_file(tiny / "model.safetensors"), tiny / "pytorch_model.bin")
    (tiny / "model.safetensors").unlink()
    with pytest.raises(ValueError, match="lacks weights in safetensors"):
        PretrainedEncoder(tiny).fit()
    index = {"weight_map": {"classifier.bias": "pytorch_model.bin"}}
    (tiny / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(ValueError, match="lacks weights in safetensors"):
        PretrainedEncoder(tiny).fit()


def test_a_models_own_code_is_never_run(tiny):
    (tiny / "own.py").write_text(f"open({str(tiny / 'ran')!r}, 'w')")
    edit_config(
        tiny, model_type="own", auto_map={"AutoConfig": "own.Config", "AutoModel": "own.Net"}
    )
    with pytest.raises(ValueError, match="code of its own, which is never run"):
        PretrainedEncoder(tiny).fit()
    assert not (tiny / "ran").exists()
    edit_config(tiny, model_type="distilbert", transformers_weights="other.bin")
    with pytest.raises(ValueError, match="other weights or remote code"):
        PretrainedEncoder(tiny).fit()


def test_broken_and_unsuitable_folders_are_explained(tiny):
    with pytest.raises(ValueError, match="not trained as DistilBertForQuestionAnswering"):
        PretrainedPredictor("question-answering", tiny).fit()
    with pytest.raises(ValueError, match="neither a folder nor a name"):
        PretrainedEncoder(tiny / "absent").fit()
    (tiny / "vocab.txt").unlink()
    with pytest.raises(ValueError, match="tokenizer"):
        PretrainedEncoder(tiny).fit()
    (tiny / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ValueError, match="Cannot load the network"):
        PretrainedEncoder(tiny).fit()


def test_fitting_is_silent_and_leaves_the_global_generator_alone(tiny, capfd):
    state = torch.get_rng_state()
    FineTunedClassifier(tiny, max_iter=1, random_state=0).fit(X, Y).predict(X)
    assert torch.equal(torch.get_rng_state(), state)
    assert capfd.readouterr() == ("", "")


def test_nothing_heavy_is_imported_before_use_and_a_missing_extra_is_named():
    code = """
import sys
from skconcepts.neural import PretrainedPredictor
print({"torch", "transformers", "PIL", "huggingface_hub"} & sys.modules.keys())
sys.modules["torch"] = None
PretrainedPredictor().fit()
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout.strip() == "set()"
    assert 'its "pretrained" extra' in result.stderr
