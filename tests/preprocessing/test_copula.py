import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.exceptions import NotFittedError

from skconcepts.metrics import WassersteinScorer, wasserstein_distance
from skconcepts.preprocessing import CopulaSynthesizer
from tests.core.test_mixed_tables import PANDAS, POLARS

TRUE = np.array([[1, 0.7, -0.5, 0.3], [0.7, 1, -0.3, 0.6], [-0.5, -0.3, 1, 0], [0.3, 0.6, 0, 1]])


def latent(n_rows=20_000, seed=0):
    return np.random.default_rng(seed).multivariate_normal(np.zeros(4), TRUE, n_rows).T


def mixed(n_rows=20_000, seed=0):
    a, b, c, d = latent(n_rows, seed)
    return pd.DataFrame(
        {
            "income": np.exp(a),
            "grade": np.array([*"qazwsx"])[np.digitize(b, [-1.2, -0.6, 0, 0.5, 1.3])],
            "rare": c > 1.7,
            "gain": np.where(d > 1, d * 1000, 0).round(),
        }
    )


def draw(X, n_samples=20_000, **parameters):
    return CopulaSynthesizer(random_state=0, **parameters).fit(X).sample(n_samples)


def test_the_latent_correlations_are_recovered_through_ties_and_shuffled_levels():
    model = CopulaSynthesizer().fit(mixed())
    order = "".join(model.schema_["columns"][1]["levels"][model.quantiles_[1][::2].astype(int)])
    assert order in ("qazwsx", "xswzaq")
    signs = np.array([1, 1 if order[0] == "q" else -1, 1, 1])
    np.testing.assert_allclose(model.correlation_, TRUE * np.outer(signs, signs), atol=0.035)


def test_each_column_keeps_its_distribution_and_its_spikes():
    real, drawn = mixed(), draw(mixed())
    for name in ("income", "gain"):
        assert stats.ks_2samp(real[name], drawn[name]).statistic < 0.015
    shares = [table["grade"].value_counts(normalize=True) for table in (real, drawn)]
    assert (shares[0] - shares[1]).abs().max() < 0.01
    assert (drawn["gain"] == 0).mean() == pytest.approx((real["gain"] == 0).mean(), abs=0.01)
    assert (drawn["gain"] % 1 == 0).all()
    assert drawn["income"].isin(real["income"]).mean() < 0.01


def test_a_column_of_few_values_takes_no_others():
    assert set(draw(np.repeat([[0], [1], [50]], 20, axis=0)).ravel()) == {0, 1, 50}
    assert set(draw(np.array([[0], [1], [50]]), categorical_features=[0]).ravel()) == {0, 1, 50}


def test_what_is_missing_depends_on_the_other_columns():
    a, b, c, _ = latent()
    real = pd.DataFrame({"a": a, "c": np.where(b > 0.8, np.nan, c)})
    real["text"] = np.where(b > 0.8, None, "x")
    drawn = draw(real)
    gaps = drawn["c"].isna()
    assert gaps.mean() == pytest.approx(real["c"].isna().mean(), abs=0.01)
    assert drawn["a"][gaps].mean() == pytest.approx(a[b > 0.8].mean(), abs=0.06)
    assert (gaps == drawn["text"].isna()).mean() > 0.98


def test_every_dtype_and_container_comes_back():
    frame = pd.DataFrame(PANDAS).set_axis([7, 7, 2])
    assert draw(frame, 60).dtypes.equals(frame.dtypes)
    assert draw(POLARS, 60).schema == POLARS.schema
    assert draw(frame[:1], 1).shape == (1, frame.shape[1])


def test_containers_give_the_same_rows():
    real = mixed(300)
    expected = draw(real, 40).to_numpy().tolist()
    assert draw(real.to_numpy().tolist(), 40) == expected
    assert draw(real.to_numpy(), 40).tolist() == expected
    assert list(map(list, draw(pl.from_pandas(real), 40).rows())) == expected


def test_seeds():
    model = CopulaSynthesizer().fit(mixed(100))
    assert not model.sample(5).equals(model.sample(5))
    assert model.sample(5, random_state=1).equals(model.sample(5, random_state=1))


@settings(max_examples=30)
@given(
    st.lists(st.tuples(*[st.none() | st.integers(0, 3)] * 2, st.sampled_from("abcd")), min_size=1)
)
def test_any_small_table_gives_a_valid_model(rows):
    model = CopulaSynthesizer(random_state=0).fit(rows)
    assert np.linalg.eigvalsh(model.correlation_).min() > 0
    for real, drawn in zip(zip(*rows), zip(*model.sample(20)), strict=True):  # noqa: B905
        known = [value for value in real if value is not None]
        assert all(None in real if v is None else min(known) <= v <= max(known) for v in drawn)


def test_bad_requests_are_refused(capsys):
    with pytest.raises(NotFittedError):
        CopulaSynthesizer().sample()
    with pytest.raises(ValueError, match="2,001 columns"):
        CopulaSynthesizer().fit(np.zeros((2, 2001)))
    model = CopulaSynthesizer(verbose=True).fit(mixed(50))
    assert "Ranking columns" in capsys.readouterr().err
    for n_samples, message in ((0, "n_samples"), (10**10, "limit")):
        with pytest.raises(ValueError, match=message):
            model.sample(n_samples)


def test_the_scorer_prefers_the_model_that_keeps_the_dependence():
    real, held_out = mixed(3000), mixed(3000, seed=1)
    shuffled = real.apply(
        lambda column: np.random.default_rng(len(column.name)).permutation(column)
    )
    models = [CopulaSynthesizer().fit(table) for table in (real, shuffled)]
    kept, lost = (WassersteinScorer(n_samples=3000)(model, held_out) for model in models)
    assert lost < kept < 0


def test_the_scorers_units():
    exact = WassersteinScorer(method="exact", n_samples=2)

    def score(fitted, real, **options):
        return -exact(CopulaSynthesizer().fit(fitted), real, **options)

    assert score([["a"]], [["a"], ["b"]]) == pytest.approx(0.5)
    assert score([["a", 7]], [["a", 0], ["a", 2]]) == pytest.approx(6)
    assert score([[1]], [[1], [None]]) == pytest.approx(0.5)
    assert score([["a"]], [["a"], ["b"]], sample_weight=[1, 3]) == pytest.approx(0.75)
    days = pd.DataFrame({"day": pd.to_datetime(["2020-01-01", "2020-01-03", "2020-01-08"])})
    assert score(days[2:], days[:2].astype("datetime64[s]")) == pytest.approx(6)
    assert score([[70]], [[0], [20]]) == wasserstein_distance([70], [0, 20])
    with pytest.raises(ValueError, match="Column 1 held numbers"):
        score([["a", 7]], [["a", "7"]])


def test_a_dateutil_zone_comes_back_by_its_name():
    times = pd.date_range("2020-03-01", periods=60, tz="dateutil/Europe/Paris")
    drawn = CopulaSynthesizer(random_state=0).fit(pd.DataFrame({"t": times})).sample(200)["t"]
    assert str(drawn.dt.tz) == "Europe/Paris"
    assert set(drawn) <= set(times)
