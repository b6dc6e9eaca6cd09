import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from scipy.stats import ks_2samp
from sklearn.base import clone
from sklearn.datasets import make_moons

from skconcepts.neural import GANSynthesizer, SemiSupervisedGAN
from skconcepts.neural._gan_networks import GAN

BRIEF = GANSynthesizer(hidden_layer_sizes=8, n_steps=2, random_state=0)


def pets(n_rows=600):
    rng = np.random.default_rng(0)
    is_dog = rng.random(n_rows) < 0.3
    return pd.DataFrame(
        {
            "pet": np.where(is_dog, "dog", "cat"),
            "kg": rng.lognormal(np.where(is_dog, 3, 1.3), 0.2),
            "walks": pd.array(np.where(is_dog, rng.choice([2, 7], n_rows), None), "Int64"),
            "seen": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(999, size=n_rows), "D"),
        }
    )


@pytest.mark.parametrize("loss", ["wasserstein", "classic"])
def test_a_table_keeps_its_types_marginals_and_ties(loss):
    table = pets()
    gan = GANSynthesizer(loss=loss, hidden_layer_sizes=(32, 32), n_steps=300, random_state=0)
    drawn = gan.fit(table).sample(3000)
    assert drawn.dtypes.equals(table.dtypes)
    assert ks_2samp(drawn["kg"], table["kg"]).statistic < 0.04
    assert set(drawn["walks"].dropna()) == {2, 7}
    is_dog = drawn["pet"] == "dog"
    assert is_dog.mean() == pytest.approx(0.3, abs=0.1)
    assert np.mean(is_dog == drawn["walks"].notna()) > 0.9
    assert np.mean(is_dog == (drawn["kg"] > 9)) > 0.85
    assert len(gan.history_["critic_loss"]) == len(gan.history_["generator_loss"]) == 6


def test_the_losses_of_a_linear_critic_have_their_closed_forms():
    gan = GAN(1, [2], 2, [], bounded=False)
    gan.critic, gan.fake = torch.nn.Linear(2, 1, bias=False), torch.zeros_like
    gan.critic.weight.data[:] = torch.tensor([3.0, 4.0])
    real = torch.tensor([[1.0, 0.0]])
    assert gan.critic_loss(real, "wasserstein", 10).item() == pytest.approx(-3 + 10 * (5 - 1) ** 2)
    expected = -np.log(1 / (1 + np.exp(-3))) - np.log(1 / 2)
    assert gan.critic_loss(real, "classic", 10).item() == pytest.approx(expected)
    assert gan.generator_loss(real, "classic").item() == pytest.approx(np.log(2))


def test_weights_set_the_shares_and_zero_deletes():
    table = pd.DataFrame({"kind": ["a", "b", "c"] * 300, "size": [1, 2, 99] * 300})
    gan = GANSynthesizer(loss="classic", hidden_layer_sizes=16, n_steps=300, random_state=0)
    drawn = gan.fit(table, sample_weight=[0.8, 0.2, 0] * 300).sample(2000)
    assert (set(drawn["kind"]), set(drawn["size"])) == ({"a", "b"}, {1, 2})
    assert np.mean(drawn["size"] == 1) == pytest.approx(0.8, abs=0.03)
    assert np.mean(drawn["kind"] == "a") == pytest.approx(0.8, abs=0.08)


def test_images_keep_their_shape_type_and_pattern():
    images = np.full((200, 4, 4, 3), 10, np.uint8)
    images[::2, :2], images[1::2, 2:] = 250, 250
    gan = GANSynthesizer(hidden_layer_sizes=(32, 32), n_steps=200, random_state=0)
    drawn = gan.fit(list(images)).sample(300)
    assert (drawn.shape, drawn.dtype) == ((300, 4, 4, 3), np.uint8)
    assert 10 <= drawn.min() < drawn.max() <= 250
    contrast = drawn[:, :2].mean(axis=(1, 2, 3)) - drawn[:, 2:].mean(axis=(1, 2, 3))
    assert min(np.mean(contrast > 120), np.mean(contrast < -120)) > 0.25


def test_containers_seeds_and_degenerate_columns():
    table = pets(50).assign(same=1.5, blank=None)
    gan = clone(BRIEF).fit(table)
    drawn = gan.sample(20)
    assert drawn.equals(gan.sample(20))
    assert not drawn.equals(gan.sample(20, random_state=1))
    assert (drawn["same"] == 1.5).all()
    assert drawn["blank"].isna().all()
    in_polars = clone(BRIEF).fit(pl.from_pandas(table)).sample(20)
    assert in_polars["kg"].to_list() == drawn["kg"].tolist()
    assert set(clone(BRIEF).fit([["a"], ["b"]]).sample(50)[0]) <= {"a", "b"}


def test_limits():
    with pytest.raises(ValueError, match="Drop columns of ids"):
        clone(BRIEF).fit(np.arange(20_000).astype(str)[:, None])
    with pytest.raises(ValueError, match="passes the limit"):
        clone(BRIEF).fit(pets(20)).sample(10**9)


def test_unlabelled_rows_move_the_border_into_the_gap():
    X, y = make_moons(600, noise=0.06, random_state=0)
    few = np.where(np.arange(600) < 10, y, -1)
    settings = {"hidden_layer_sizes": (48, 48), "noise": 0.05, "n_steps": 700, "random_state": 0}
    settings |= {"n_latent": 16, "batch_size": 128}
    gan = SemiSupervisedGAN(unlabeled_weight=1, **settings).fit(X, few)
    alone = SemiSupervisedGAN(unlabeled_weight=0, **settings).fit(X, few)
    assert gan.score(X, y) > alone.score(X, y) + 0.03
    assert gan.weights_["discriminator.output.bias"].shape == (3,)
    off_the_moons = [[0.5, 0.25], [1.0, 1.15]]
    assert gan.predict_generated(off_the_moons).mean() > gan.predict_generated(X).mean()


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        ([0, 1, -1, -1], [0, 1]),
        ([0, 1, np.nan, -1], [0, 1]),
        (["a", "b", -1, None], ["a", "b"]),
        (np.array(["a", "b", -1, -1]), ["a", "b"]),
        ([-1, 1, None, None], [-1, 1]),
    ],
)
def test_markers_of_unlabelled_rows(y, classes):
    X = np.eye(4)
    model = SemiSupervisedGAN(hidden_layer_sizes=4, n_steps=2, random_state=0).fit(X, y)
    assert model.classes_.tolist() == classes
    assert model.score(X, y) == np.mean(model.predict(X)[:2] == classes)


def test_labels_are_needed():
    with pytest.raises(ValueError, match="no labelled row"):
        SemiSupervisedGAN().fit(np.eye(2), [-1, -1])
