"""Neural networks beside scikit-learn's, and beside a bare torch loop. Needs the `neural` extra."""

import warnings
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from benchmarks import _pretrained
from benchmarks._data import reference_table, size_name
from benchmarks._runner import Case, figure
from skconcepts.encoding import TargetEncoder
from skconcepts.neural import (
    AttentionClassifier,
    ConvClassifier,
    EntityEmbeddingEncoder,
    GANSynthesizer,
    NeuralClassifier,
    SemiSupervisedGAN,
)

CONTAINERS = {
    "NumPy": np.asarray,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "sparse": sparse.csr_array,
}
DIGITS = load_digits()


def cases(options):
    if find_spec("torch") is None:
        return
    warnings.simplefilter("ignore", ConvergenceWarning)  # several cases fix the number of epochs
    yield from _pretrained.cases(options)
    yield "target: NeuralClassifier, digits, 5 folds", digits
    if options.data:
        yield "target: NeuralClassifier, Adult", partial(adult, options)
        name = "target: NeuralClassifier, Adult, to the accuracy of MLPClassifier's early stopping"
        yield name, partial(adult_race, options)
        yield "target: AttentionClassifier, SMS spam", partial(sms_spam, options)
        yield "EntityEmbeddingEncoder.fit_transform, Amazon access", partial(amazon, options)
    yield "target: ConvClassifier, digits, a fold of 5", conv_digits
    yield "target (long): GANSynthesizer, ring of 8 Gaussians, a seed of 5", ring
    yield "target: SemiSupervisedGAN, 50 labelled digits, a seed of 3", few_labels
    for n_rows, n_epochs in ((2_000, 50), (int(100_000 * options.scale), 5)):
        name = f"target: {n_epochs} epochs beside bare torch, {size_name(n_rows)} x 50"
        yield name, partial(beside_bare_loop, n_rows, n_epochs)
    for container in CONTAINERS:
        for n_rows in (1, 1_000, int(100_000 * options.scale)):
            name = f"NeuralClassifier.predict_proba, {size_name(n_rows)} x 50, {container}"
            yield name, partial(predict, n_rows, container)
    for n_rows in (1, 1_000):
        yield f"ConvClassifier.predict, {size_name(n_rows)} digits", partial(predict_digits, n_rows)


FOLDS = list(StratifiedKFold(shuffle=True, random_state=0).split(DIGITS.data, DIGITS.target))


def on_fold(model, X, fold):
    """The held-out accuracy on one of five folds of the digits."""
    (train, test), y = FOLDS[fold], DIGITS.target
    return clone(model).fit(X[train], y[train]).score(X[test], y[test])


def across_folds(model, X):
    return np.mean([on_fold(model, X, fold) for fold in range(5)])


def first_of_several(run, count, report):
    """A case that times ``run(0)``, and reports on all ``count`` runs."""
    return Case(partial(run, 0), {}, lambda first, _: report([first, *map(run, range(1, count))]))


def digits():
    mlp = MLPClassifier(random_state=0)
    peers = {"MLPClassifier": mlp, "scaled MLPClassifier": make_pipeline(StandardScaler(), mlp)}
    return Case(
        partial(across_folds, NeuralClassifier(random_state=0), DIGITS.data),
        {name: partial(across_folds, peer, DIGITS.data) for name, peer in peers.items()},
        figure("accuracy", float),
    )


def conv_digits():
    run = partial(on_fold, ConvClassifier(random_state=0), DIGITS.images)
    return first_of_several(run, 5, lambda scores: f"mean accuracy: {np.mean(scores):.4f}")


def given_split(table, target):
    train, test = (
        table[table["split"] == name].drop(columns="split") for name in ("train", "test")
    )
    y, new_y = train.pop(target).to_numpy(), test.pop(target).to_numpy()
    return train, test, y, new_y


def encoded_adult(options):
    """One-hot categories, and numbers standardised for the peer's sake."""
    X, new_X, y, new_y = given_split(reference_table(options, "adult/adult"), "income")
    text = X.select_dtypes(exclude="number").columns
    one_hot = OneHotEncoder(sparse_output=False, handle_unknown="ignore")
    encoder = make_column_transformer((one_hot, text), remainder=StandardScaler())
    return encoder.fit_transform(X), encoder.transform(new_X), y, new_y


def adult(options):
    X, new_X, y, new_y = encoded_adult(options)
    return Case(
        partial(NeuralClassifier(random_state=0).fit, X, y),
        {"MLPClassifier": partial(MLPClassifier(random_state=0).fit, X, y)},
        figure("accuracy", lambda model: model.score(new_X, new_y)),
    )


def adult_race(options):
    """Times a whole fit of the fewest epochs that reach the stronger peer's accuracy."""
    X, new_X, y, new_y = encoded_adult(options)
    peer = MLPClassifier(early_stopping=True, random_state=0)
    goal, ours = peer.fit(X, y).score(new_X, new_y), NeuralClassifier(max_iter=1, random_state=0)
    while ours.fit(X, y).score(new_X, new_y) < goal and ours.max_iter < 20:
        ours.max_iter += 1
    return Case(
        partial(ours.fit, X, y),
        {"MLPClassifier": partial(peer.fit, X, y)},
        figure("accuracy", lambda m: f"{m.score(new_X, new_y):.4f} in {m.n_iter_} epochs", ""),
    )


def sms_spam(options):
    table = pd.read_csv(options.data / "sms_spam/sms_spam.csv.gz", keep_default_na=False)
    table = table.drop_duplicates("text")
    train, test = train_test_split(table, test_size=0.2, stratify=table["label"], random_state=0)
    linear = make_pipeline(TfidfVectorizer(), LinearSVC())
    return Case(
        partial(AttentionClassifier(random_state=0).fit, train["text"], train["label"]),
        {"TF-IDF and LinearSVC": partial(linear.fit, train["text"], train["label"])},
        figure("accuracy", lambda model: model.score(test["text"], test["label"])),
    )


def amazon(options):
    table = reference_table(options, "amazon_access/amazon_access")
    X, new_X, y, new_y = given_split(table, "ACTION")

    def encode(encoder):
        return encoder, encoder.fit_transform(X, y)

    def auc(result):
        model = make_pipeline(StandardScaler(), LogisticRegression()).fit(result[1], y)
        return roc_auc_score(new_y, model.decision_function(result[0].transform(new_X)))

    return Case(
        partial(encode, EntityEmbeddingEncoder(random_state=0)),
        {"TargetEncoder": partial(encode, TargetEncoder(random_state=0))},
        figure("AUC of logistic regression", auc),
    )


def ring():
    """A mode is covered if half its fair share of samples fall within 3 deviations of it."""
    angles, deviation = np.arange(8) * np.pi / 4, 0.02
    centres = 2 * np.column_stack([np.cos(angles), np.sin(angles)])

    def shares(seed):
        rng = np.random.default_rng(seed)
        X = centres[rng.integers(8, size=2_000)] + rng.normal(0, deviation, (2_000, 2))
        drawn = GANSynthesizer(random_state=seed).fit(X).sample(2_500)
        return (np.linalg.norm(drawn[:, None] - centres, axis=2) < 3 * deviation).mean(axis=0)

    def report(runs):
        covered = [int((run >= 1 / 16).sum()) for run in runs]
        return f"modes covered: {covered}; samples on a mode: {np.sum(runs, axis=1).mean():.0%}"

    return first_of_several(shares, 5, report)


def few_labels():
    def accuracy(seed, **settings):
        X, new_X, y, new_y = train_test_split(
            DIGITS.data, DIGITS.target, stratify=DIGITS.target, random_state=seed
        )
        hidden = train_test_split(np.arange(len(y)), train_size=50, stratify=y, random_state=seed)[
            1
        ]
        y[hidden] = -1
        model = SemiSupervisedGAN(random_state=seed, **settings)
        return round(float(model.fit(X, y).score(new_X, new_y)), 3)

    def report(ours):
        alone = [accuracy(seed, unlabeled_weight=0) for seed in range(3)]
        return f"accuracy: {ours}; on the labels alone {alone}"

    return first_of_several(accuracy, 3, report)


def table(n_rows):
    return make_classification(n_rows, 50, n_informative=20, random_state=0)


def beside_bare_loop(n_rows, n_epochs):
    """The same network and steps, with no dropout. The bare loop is handed scaled tensors."""
    import torch

    X, y = table(n_rows)
    inputs = torch.tensor(StandardScaler().fit_transform(X), dtype=torch.float32)
    labels = torch.tensor(y)

    def bare():
        torch.manual_seed(0)
        layers = torch.nn.Linear(50, 256), torch.nn.ReLU(), torch.nn.Linear(256, 2)
        network = torch.nn.Sequential(*layers)
        optimizer = torch.optim.Adam(network.parameters(), 0.003, weight_decay=1e-4, fused=True)
        for _ in range(n_epochs):
            for rows in torch.randperm(n_rows).split(256):
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(network(inputs[rows]), labels[rows]).backward()
                optimizer.step()
        return network

    def accuracy(model):
        predicted = model(inputs).argmax(1).numpy() if callable(model) else model.predict(X)
        return np.mean(predicted == y)

    fixed = {"max_iter": n_epochs, "n_iter_no_change": n_epochs, "early_stopping": False}
    ours = NeuralClassifier(dropout=0, batch_size=256, random_state=0, **fixed)
    return Case(partial(ours.fit, X, y), {"torch": bare}, figure("training accuracy", accuracy))


def predict(n_rows, container):
    X, y = table(max(n_rows, 2_000))
    convert = CONTAINERS[container]
    peer = make_pipeline(StandardScaler(with_mean=False), MLPClassifier((256,), random_state=0))
    ours = NeuralClassifier(max_iter=10, random_state=0)
    for model in (ours, peer.set_params(mlpclassifier__max_iter=10)):
        model.fit(convert(X[:2_000]), y[:2_000])
    rows = convert(X[:n_rows])
    return Case(
        partial(ours.predict_proba, rows),
        {"scaled MLPClassifier": partial(peer.predict_proba, rows)},
        figure("accuracy", lambda chances: np.mean(chances.argmax(axis=1) == y[:n_rows]), ".2f"),
    )


def predict_digits(n_rows):
    model = ConvClassifier(max_iter=2, random_state=0).fit(DIGITS.images, DIGITS.target)
    right = figure("accuracy", lambda labels: np.mean(labels == DIGITS.target[:n_rows]), ".2f")
    return Case(partial(model.predict, DIGITS.images[:n_rows]), {}, right)
