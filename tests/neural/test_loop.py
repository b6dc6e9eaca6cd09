"""The training loop, against torch's own optimisers and by its visible effects."""

import copy
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import load_wine, make_classification
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import log_loss

from skconcepts._core.ragged import Ragged
from skconcepts.neural import NeuralClassifier, NeuralRegressor, _base
from skconcepts.neural._layers import Dropout
from skconcepts.neural._loop import Objective, Optimizer, train
from skconcepts.neural._rows import PAD, Sample, choose_rows, chunks, deal, gather, hold_out

X, y = load_wine(return_X_y=True)
SMALL = NeuralClassifier(hidden_layer_sizes=8, tol=0.05, n_iter_no_change=2, random_state=0)


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_steps_and_gradient_norms_equal_a_plain_torch_loop(solver):
    torch.manual_seed(0)
    ours = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Tanh(), torch.nn.Linear(4, 1))
    theirs, batches = copy.deepcopy(ours), list(torch.randn(4, 8, 4))

    def loss(network, batch):
        return (network(batch[:, :3]) - batch[:, 3:]).square().mean()

    optimizer = Optimizer(ours.parameters(), 0.05, solver, momentum=0.8, l1=0.01, l2=0.1)
    objective = Objective("loss", lambda batch: loss(ours, batch), [optimizer])
    history = train(ours, [objective], lambda: batches, 3, average=False).history

    if solver == "adam":
        peer = torch.optim.Adam(theirs.parameters(), 0.05, betas=(0.8, 0.999))
    else:
        peer = torch.optim.SGD(theirs.parameters(), 0.05, momentum=0.8)
    losses, norms = [], []
    for batch in batches * 3:
        peer.zero_grad()
        (value := loss(theirs, batch)).backward()
        losses.append(value.item())
        norms.append(theirs[0].weight.grad.norm().item())
        for weight in (theirs[0].weight, theirs[2].weight):
            (0.01 * weight.abs().sum() + 0.1 * weight.square().sum() / 2).backward()
        peer.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
    np.testing.assert_allclose(history["loss"], np.reshape(losses, (3, 4)).mean(axis=1), 1e-5)
    np.testing.assert_allclose(history["gradient_norm"]["0"], norms[::4], 1e-5)


def test_the_weights_kept_are_those_of_the_best_epoch(monkeypatch):
    X, y = make_classification(300, flip_y=0.4, random_state=0)
    splits = []
    monkeypatch.setattr(_base, "hold_out", lambda *a: splits.append(hold_out(*a)) or splits[0])
    model = NeuralClassifier(batch_norm=True, n_iter_no_change=6, tol=0, random_state=0).fit(X, y)
    curve, held = model.history_["validation_loss"], splits[0][1].rows
    assert (len(held), len(curve)) == (30, model.n_iter_)
    assert model.best_iter_ == curve.argmin() + 1 == model.n_iter_ - 6
    assert curve[-1] > curve.min() + 0.01
    assert log_loss(y[held], model.predict_proba(X[held])) == pytest.approx(curve.min(), 1e-4)


def test_reaching_max_iter_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        model = clone(SMALL).set_params(max_iter=2, early_stopping=False).fit(X, y)
    assert model.history_.keys() == {"loss", "gradient_norm"}


def test_weights_of_a_large_sample_set_the_probabilities():
    labels = np.arange(2000) % 2
    model = clone(SMALL).set_params(learning_rate=0.03, tol=1e-3)
    model.fit(np.zeros((2000, 1)), labels, sample_weight=np.where(labels, 0.3, 0.1))
    assert model.predict_proba([[0]])[0, 1] == pytest.approx(0.75, abs=0.02)


def test_global_state_is_left_alone():
    def states():
        numpy_state = np.random.get_state()[1].tolist()  # noqa: NPY002
        flags = torch.backends.cudnn.deterministic, torch.get_num_threads()
        return torch.get_rng_state().tolist(), numpy_state, random.getstate(), flags

    before = states()
    pickle.loads(pickle.dumps(clone(SMALL).fit(X, y))).predict(X)
    assert states() == before


def test_global_state_changes_nothing():
    expected = clone(SMALL).fit(X, y).predict_proba(X)
    torch.manual_seed(1)
    with torch.no_grad():
        np.testing.assert_array_equal(clone(SMALL).fit(X, y).predict_proba(X), expected)
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(lambda _: clone(SMALL).fit(X, y).predict_proba(X), range(3)):
            np.testing.assert_array_equal(result, expected)
    assert (clone(SMALL).set_params(random_state=1).fit(X, y).predict_proba(X) != expected).any()


def test_a_missing_device_is_refused_at_fit_and_replaced_at_predict():
    with pytest.raises(ValueError, match="'cuda:99' is not available"):
        clone(SMALL).set_params(device="cuda:99").fit(X, y)
    model = clone(SMALL).set_params(device="auto").fit(X, y)
    moved = pickle.loads(pickle.dumps(model)).set_params(device="cuda:99")
    np.testing.assert_allclose(moved.predict_proba(X), model.predict_proba(X))


def test_divergence_is_an_error_and_leaves_no_stale_model():
    model = NeuralRegressor(solver="sgd", tol=0.1, random_state=0).fit(X, y)
    with pytest.raises(ValueError, match="Lower learning_rate"):
        model.set_params(learning_rate=1e4).fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_verbose_shows_the_losses(capsys):
    clone(SMALL).fit(X, y)
    assert not capsys.readouterr().err
    clone(SMALL).set_params(verbose=1).fit(X, y)
    assert "validation_loss" in capsys.readouterr().err


def test_torch_is_imported_on_use_and_its_absence_names_the_extra():
    code = """
import sys
from skconcepts.neural import NeuralClassifier
print("torch" in sys.modules)
sys.meta_path.insert(0, type("Hide", (), {"find_spec": lambda name, *_: hide(name)}))
def hide(name):
    if name == "torch":
        raise ModuleNotFoundError(name)
NeuralClassifier().fit([[0], [1]], [0, 1])
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "False\n"
    assert '".[neural]"' in result.stderr


@pytest.mark.parametrize("rate", [0.01, 0.3, 0.9])
def test_dropout_silences_its_share_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    kept = Dropout(rate)(torch.ones(50_001, 4))
    np.testing.assert_allclose((kept == 0).float().mean(dim=0), rate, atol=0.007)
    assert kept.mean().item() == pytest.approx(1, abs=0.02)
    assert Dropout(rate).eval()(torch.ones(9)).all()


@given(st.lists(st.integers(0, 4), min_size=1, max_size=200), st.floats(0.05, 0.9))
def test_hold_out_is_a_partition_that_keeps_every_class(labels, fraction):
    labels, rng = np.array(labels), np.random.default_rng(0)
    kept, held = hold_out(Sample(np.arange(len(labels))), fraction, rng, labels)
    held = np.array([], int) if held is None else held.rows
    assert sorted([*kept.rows, *held]) == list(range(len(labels)))
    assert set(labels[kept.rows]) == set(labels)
    if len(held):
        gaps = np.bincount(labels[held], minlength=5) - fraction * np.bincount(labels, minlength=5)
        assert abs(gaps).max() <= 2


@given(st.lists(st.integers(0, 9), min_size=2, max_size=60), st.integers(2, 20))
def test_batches_and_chunks_hold_each_row_once(lengths, size):
    part = Ragged.from_lengths(np.arange(sum(lengths)), np.array(lengths))
    rows = np.arange(len(lengths))
    batches = deal([part], Sample(rows, rows + 1.0), size, np.random.default_rng(0))
    assert all(len(b.rows) > 1 and (b.weights == b.rows + 1).all() for b in batches)
    for groups in ([batch.rows for batch in batches], list(chunks([part], rows, size))):
        assert sorted(np.concatenate(groups)) == rows.tolist()
        cells = np.concatenate([gather(part, group).ravel() for group in groups])
        assert sorted(cells[cells != PAD]) == part.values.tolist()


def test_weights_of_a_large_sample_never_become_repeats():
    # Copies of a row on both sides of the split would hide overfitting.
    rows, weights = choose_rows([np.arange(300.0)], np.tile([0, 1, 20.0], 100))
    assert len(rows) == len(set(rows)) == 200
    np.testing.assert_array_equal(weights, np.where(rows % 3 == 1, 1, 20))
