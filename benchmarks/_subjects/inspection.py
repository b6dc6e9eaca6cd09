"""Explainers of fitted models, beside shap and lime."""

from functools import partial

import numpy as np
import shap
from lime.lime_tabular import LimeTabularExplainer
from lime.lime_text import LimeTextExplainer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks._subjects import MANY_CLASSES, NON_ASCII, WIDE, Subject, numbers, texts
from skconcepts.inspection import LocalSurrogateExplainer, ShapleyExplainer

# One row in 500 is explained. The rest are there to choose the background from.
SOME_ROWS = dict.fromkeys(
    ["explain", "summary", "transform"], lambda model, X, y: (X[: max(len(X) // 500, 1)],)
)
# Here the rows are their own background, so more of them would be a job of another size.
SOME_ROWS["fit_transform"] = lambda model, X, y: (X[:2],)


def on_arrays(model):
    """The same function for all sides, since the peers hand a model only arrays."""
    return lambda X: model.predict_proba(np.asarray(X))


def by_shap(is_exact, predict, X, y):
    """If it samples, shap may ask the model about as many rows as we do."""
    donors = shap.sample(np.array(X, order="C"), 100, random_state=0)
    make = shap.ExactExplainer if is_exact else shap.PermutationExplainer
    explainer = make(lambda X: predict(X)[:, 1], donors)
    budget = {} if is_exact else {"max_evals": max(4 * donors.shape[1] + 2, 10_000 // len(donors))}
    methods = {"transform": lambda X: explainer(np.array(X, order="C"), silent=True, **budget)}
    methods["transform"](X[:1])  # it compiles
    return methods


def lime_tables(predict, X, y):
    lime = LimeTabularExplainer(np.asarray(X), feature_selection="none")
    return {"transform": lambda X: [lime.explain_instance(row, predict) for row in np.asarray(X)]}


def lime_texts(predict, X, y):
    lime = LimeTextExplainer(feature_selection="none")
    return {"transform": lambda X: [lime.explain_instance(row, predict) for row in X]}


def subjects():
    rng, subject = np.random.default_rng(0), partial(Subject, arguments=SOME_ROWS)
    for shape in "", WIDE, MANY_CLASSES:
        X, y = numbers(rng, 2_000, shape)
        predict = on_arrays(LogisticRegression().fit(X.to_numpy(), y))
        # A model has one width, so each shape is a subject.
        common = {"data": lambda rng, n, _, shape=shape: numbers(rng, n, shape), "setting": shape}
        common |= {"containers": (), "usual": 500} if shape else {"usual": 1_000}
        peers = {"shap": partial(by_shap, shape != WIDE, predict)}
        yield subject(ShapleyExplainer(predict, target=1), **common, peers=peers)
        peers = {"lime": partial(lime_tables, predict)}
        yield subject(LocalSurrogateExplainer(predict, target=1), **common, peers=peers)
    X = [*texts(rng, 500), *texts(rng, 500, NON_ASCII)]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(X, [len(x) % 2 for x in X])
    yield subject(
        LocalSurrogateExplainer(model),
        lambda rng, n_rows, shape: (texts(rng, n_rows, shape), None),
        500,
        (NON_ASCII, WIDE),
        peers={"lime": partial(lime_texts, model.predict_proba)},
        setting="text",
    )
