import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.utils import compute_sample_weight

from skconcepts.encoding import TargetEncoder


def random_effects(sizes, spread, seed=0):
    """Noise has variance 1, so the ideal smoothing is ``1 / spread**2``."""
    rng = np.random.default_rng(seed)
    codes = np.repeat(np.arange(len(sizes)), sizes)
    return codes[:, None], rng.normal(0, spread, len(sizes))[codes] + rng.normal(size=len(codes))


@pytest.mark.parametrize("spread", [0.2, 1, 5])
@pytest.mark.parametrize(
    "sizes",
    [[10] * 4000, 60_000 // np.arange(1, 30_000), [100_000] + [10] * 4000],
    ids=["even", "Zipf", "one giant"],
)
def test_auto_recovers_the_ratio_of_variances(sizes, spread):
    smooth = TargetEncoder().fit(*random_effects(sizes, spread)).smooth_[0]
    assert smooth == pytest.approx(1 / spread**2, rel=0.25)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_auto_recovers_a_dirichlet_prior(n_classes):
    rng = np.random.default_rng(0)
    codes = np.arange(5000).repeat(8)
    chances = rng.dirichlet(np.full(n_classes, 6 / n_classes), 5000)[codes]
    encoder = TargetEncoder().fit(codes[:, None], rng.multinomial(1, chances).argmax(axis=1))
    assert encoder.smooth_[0] == pytest.approx(6, rel=0.1)


def test_a_level_seen_once_is_shrunk():
    X, y = random_effects([1] + [20] * 50, 0.5)
    y[0] = 5
    assert 0.5 < TargetEncoder().fit(X, y).transform([[0]]).item() < 1.5


@pytest.mark.parametrize("rate", [0.5, 0.02])
@pytest.mark.parametrize("n_ids", [50, 1000, 5000, 10**6])
def test_a_noise_id_collapses_to_the_prior(n_ids, rate):
    kept_shares = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, y = rng.integers(n_ids, size=(5000, 1)), rng.random(5000) < rate
        kept_shares.append(TargetEncoder().fit(X, y).transform(X).std() / y.std())
    assert np.mean(np.array(kept_shares) < 1e-12) >= 0.8
    assert np.mean(kept_shares) < 0.05


@pytest.mark.parametrize("seed", range(6))
def test_many_tiny_levels_do_not_hide_a_few_large_ones(seed):
    X, y = random_effects([5000] * 4 + [2] * 20_000, 0, seed)
    y[:20_000] += np.repeat([-0.3, 0.3, -0.3, 0.3], 5000)
    assert_allclose(TargetEncoder().fit(X, y).transform([[0], [1]]), [[-0.3], [0.3]], atol=0.06)


def test_weights_that_sum_to_one_shrink_as_no_weights_do():
    X, y = random_effects([5] * 300, 0.7)
    weighted = TargetEncoder().fit(X, y, sample_weight=np.full(len(y), 1 / len(y)))
    assert_allclose(weighted.transform(X), TargetEncoder().fit(X, y).transform(X))


def test_a_target_far_from_zero_loses_no_precision():
    X, y = random_effects([5] * 300, 0.7)
    shifted = TargetEncoder().fit(X, y + 1e9).transform(X) - 1e9
    assert_allclose(shifted, TargetEncoder().fit(X, y).transform(X), atol=1e-5)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_class_weights_do_not_make_noise_look_like_signal(scale):
    rng = np.random.default_rng(0)
    X = rng.integers([50, 5000], size=(20_000, 2))
    y = rng.random(20_000) < rng.uniform(0.01, 0.07, 50)[X[:, 0]]
    weights = scale * compute_sample_weight("balanced", y)
    encoder = TargetEncoder().fit(X, y, weights)
    assert encoder.encodings_[0].std() > 0.05
    assert encoder.encodings_[1].std() < 0.005
