"""The small transformers beside SciPy and scikit-learn, and the synthesiser beside copulas."""

from functools import partial

import numpy as np
from scipy import special, stats
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.preprocessing import FunctionTransformer, RobustScaler, StandardScaler

from benchmarks._subjects import MANY_CLASSES, WIDE, Subject, like, numbers
from skconcepts.preprocessing import (
    ActivationTransformer,
    CopulaSynthesizer,
    InformationGainSelector,
    LogOddsTransformer,
    ZScoreOutlierDetector,
)

SAMPLE = {"sample": lambda model, X, y: (len(X),)}


def chances(rng, n_rows, shape):
    return special.expit(numbers(rng, n_rows, shape)[0]), None


def wrapped(function, inverse=None):
    """SciPy's functions as a Pipeline step. Its ``fit`` reads no values, so it is no peer."""
    step = FunctionTransformer(
        lambda X: function(np.asarray(X)), lambda X: inverse(np.asarray(X)), check_inverse=False
    )
    return {"SciPy": like(step, "fit_transform", "transform", "inverse_transform")}


def median_z_scores(X, y):
    """A function, since this setting has no ``merge`` to time."""
    return ZScoreOutlierDetector(method="median").fit_transform(X)


def with_copulas(X, y):
    from copulas.multivariate import GaussianMultivariate

    make = partial(GaussianMultivariate, distribution="copulas.univariate.GaussianUnivariate")
    (fitted := make()).fit(X)
    return {"fit": lambda X, y: make().fit(X), "sample": fitted.sample}


def subjects():
    table = partial(Subject, usual=20_000, shapes=(WIDE,))
    yield table(ActivationTransformer(), numbers, peers=wrapped(special.expit, special.logit))
    peers = wrapped(partial(special.softmax, axis=1))
    yield table(
        ActivationTransformer(activation="softmax"), numbers, peers=peers, setting="softmax"
    )
    yield table(LogOddsTransformer(), chances, peers=wrapped(special.logit, special.expit))
    peers = {
        "StandardScaler": like(
            StandardScaler(), "fit", "partial_fit", "fit_transform", "transform"
        ),
        "SciPy": lambda X, y: {"fit_transform": lambda X, y: stats.zscore(np.asarray(X))},
    }
    yield table(ZScoreOutlierDetector(), numbers, fewest=20, peers=peers)
    peers = {"RobustScaler": RobustScaler(unit_variance=True).fit_transform}
    yield table(median_z_scores, numbers, fewest=20, peers=peers)
    best = SelectKBest(mutual_info_classif, k=3)
    yield Subject(
        InformationGainSelector(k=3),
        numbers,
        2_000,  # for the peer's sake
        (MANY_CLASSES, WIDE),
        fewest=200,
        peers={"SelectKBest": like(best, "fit", "transform", "inverse_transform")},
    )
    yield Subject(
        CopulaSynthesizer(),
        numbers,
        5_000,
        (WIDE,),
        fewest=100,
        arguments=SAMPLE,
        peers={"copulas, normal marginals": with_copulas},
    )
