"""SequenceTagger beside CRFsuite. Both start from words, so both times include the features."""

import re
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pycrfsuite
from sklearn.model_selection import KFold

from benchmarks._runner import Case, figure
from skconcepts.text import SequenceTagger, read_columns, read_conllu, span_f1_score

PERCEPTRON = ("ap", {"max_iterations": 10})
LBFGS = ("lbfgs", {"c1": 0.1, "c2": 0.1, "max_iterations": 100})
CONTAINERS = {
    "list": list,
    "pandas": pd.Series,
    "pandas Arrow": lambda rows: pl.Series(rows).to_pandas(use_pyarrow_extension_array=True),
    "polars": pl.Series,
}


def cases(options):
    if not options.data:
        return
    data = options.data
    yield "target: EWT UPOS, training", partial(training, ewt, data)
    yield "target: EWT UPOS, tagging", partial(tagging, ewt, data)
    yield "target: CoNLL-2000 chunks, training", partial(training, conll2000, data)
    yield "target: CoNLL-2000 chunks, tagging", partial(tagging, conll2000, data)
    yield "target: WikiGold entities, five folds", partial(wikigold, data)
    yield "SequenceTagger.fit, 200 sentences", partial(training, ewt, data, 200)
    for container in CONTAINERS:
        for n_rows in (1, 50, int(20_000 * options.scale)):
            name = f"SequenceTagger.predict, {n_rows:,} sentences, {container}"
            yield name, partial(tagging, ewt, data, n_rows, container)


class CRFsuite:
    """With the features that its tutorials use: spelling, and two tokens on each side."""

    def __init__(self, algorithm, parameters):
        self.algorithm, self.parameters = algorithm, parameters

    def fit(self, X, y):
        trainer = pycrfsuite.Trainer(self.algorithm, self.parameters, verbose=False)
        for sentence, tags in zip(X, y, strict=True):
            trainer.append(features(sentence), tags)
        with tempfile.TemporaryDirectory() as folder:
            trainer.train(str(path := Path(folder, "model")))
            self.model, self.tagger = path.read_bytes(), pycrfsuite.Tagger()
        self.tagger.open_inmemory(self.model)
        return self

    def predict(self, X):
        return [self.tagger.tag(features(sentence)) for sentence in X]


@cache
def spelling(word):
    """A word's own features, and its shape. Cached, in the peer's favour."""
    lower = word.lower()
    classes = re.sub(r"\d", "d", re.sub("[A-Z]", "X", re.sub("[a-z]", "x", word)))
    shape = re.sub(r"(.)\1+", r"\1", classes)
    own = ["bias", f"word={word}", f"lower={lower}", f"shape={shape}"]
    own += [f"prefix{n}={lower[:n]}" for n in (1, 2, 3)]
    return own + [f"suffix{n}={lower[-n:]}" for n in (1, 2, 3, 4)], lower, shape


def features(sentence):
    has_tags = not isinstance(sentence[0], str)
    words, tags = zip(*sentence, strict=True) if has_tags else (sentence, ())
    own, lower, shape = zip(*map(spelling, words), strict=True)
    w, s, t = (["<s>", "<s>", *column, "</s>", "</s>"] for column in (lower, shape, tags))
    rows = []
    for i in range(2, len(words) + 2):
        row = [*own[i - 2], f"w-2={w[i - 2]}", f"w-1={w[i - 1]}", f"w1={w[i + 1]}"]
        row += [f"w2={w[i + 2]}", f"w-1w={w[i - 1]} {w[i]}", f"ww1={w[i]} {w[i + 1]}"]
        row += [f"s-1={s[i - 1]}", f"s1={s[i + 1]}", f"x-1={w[i - 1][-3:]}", f"x1={w[i + 1][-3:]}"]
        if has_tags:
            for n in (1, 2, 3):
                row += [f"t{n}{at}={' '.join(t[i + at : i + at + n])}" for at in range(-2, 4 - n)]
        rows.append(row)
    return rows


def accuracy(y_true, y_pred):
    return np.mean(np.concatenate(y_true) == np.concatenate(y_pred))


@cache
def ewt(data):
    splits = (read_conllu(data / f"ud_ewt/{split}.conllu.gz") for split in ("train", "test"))
    return *((s["form"].tolist(), s["upos"].tolist()) for s in splits), "accuracy", accuracy


@cache
def conll2000(data):
    def read(split):
        table = read_columns(data / f"conll2000/{split}.tsv.gz")
        return list(map(list, map(zip, table[0], table[1]))), table[2].tolist()

    return read("train"), read("test"), "F1", span_f1_score


@cache
def fitted(corpus, data):
    X, y = corpus(data)[0]
    return SequenceTagger(random_state=0).fit(X, y), CRFsuite(*PERCEPTRON).fit(X, y)


def training(corpus, data, n_rows=None):
    (X, y), (new_X, new_y), label, metric = corpus(data)
    return Case(
        partial(SequenceTagger(random_state=0).fit, X[:n_rows], y[:n_rows]),
        {"CRFsuite": partial(CRFsuite(*PERCEPTRON).fit, X[:n_rows], y[:n_rows])},
        figure(label, lambda model: metric(new_y, model.predict(new_X))),
    )


def tagging(corpus, data, n_rows=None, container="list"):
    _, (X, y), label, metric = corpus(data)
    if n_rows:
        X, y = ([rows[(i + 1) % len(rows)] for i in range(n_rows)] for rows in (X, y))
    ours, peer = fitted(corpus, data)
    return Case(
        partial(ours.predict, CONTAINERS[container](X)),
        {"CRFsuite": partial(peer.predict, X)},
        figure(label, partial(metric, y)),
    )


def wikigold(data):
    """The folds are runs of sentences, since one article repeats its names."""
    table = read_columns(data / "wikigold/wikigold.tsv.gz")
    X, y = table[0].to_numpy(), table[1].to_numpy()
    # The corpus has only I- tags, and CRFsuite learns more from B- and I-.
    bio = pd.Series(y).map(as_bio).to_numpy()

    def held_out(model, tags):
        folds = KFold(5).split(X)
        return [row for a, b in folds for row in model.fit(X[a], tags[a]).predict(X[b])]

    peers = {"CRFsuite perceptron": PERCEPTRON, "CRFsuite L-BFGS": LBFGS}
    return Case(
        partial(held_out, SequenceTagger(random_state=0), y),
        {name: partial(held_out, CRFsuite(*setting), bio) for name, setting in peers.items()},
        figure("F1", partial(span_f1_score, y)),
    )


def as_bio(tags):
    pairs = zip(["O", *tags], tags, strict=False)
    return [tag if tag in ("O", before) else f"B{tag[1:]}" for before, tag in pairs]
