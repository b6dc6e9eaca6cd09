"""Text, beside scikit-learn, NLTK, simplemma, sumy and CRFsuite."""

import tempfile
from functools import cache, partial
from pathlib import Path

import pandas as pd
import simplemma
import Stemmer
from nltk.tokenize import NLTKWordTokenizer, PunktSentenceTokenizer
from nltk.tokenize.punkt import PunktTrainer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks._subjects import MANY_CLASSES, NON_ASCII, WIDE, Subject, like, words
from benchmarks._tagging import PERCEPTRON, CRFsuite
from benchmarks.text import by_nltk, by_sumy
from skconcepts import text

SHAPES = NON_ASCII, WIDE


def prose(rng, n_rows, shape):
    """Documents of three sentences (wide: 30) of ten words."""
    rows = words(rng, (n_rows, 30 if shape == WIDE else 3, 10), shape).tolist()
    sentence = "{} {} {} {}, {} {} {} {} {} {}.".format
    return pd.Series([" ".join(sentence(*s).capitalize() for s in row) for row in rows]), None


def tagged(rng, n_rows, shape):
    """Sentences of 15 tokens (wide: 150), whose long words are entities of 3 kinds (many: 20)."""
    rows = words(rng, (n_rows, 150 if shape == WIDE else 15), shape).tolist()
    n_kinds = 20 if shape == MANY_CLASSES else 3
    tags = [[f"I-{ord(w[0]) % n_kinds}" if len(w) > 7 else "O" for w in row] for row in rows]
    return pd.Series(rows), pd.Series(tags)


def two_taggings(rng, n_rows, shape):
    return tagged(rng, n_rows, shape)[1], tagged(rng, n_rows, shape)[1]


_folder = cache(tempfile.TemporaryDirectory)


def corpus(line, rng, n_rows, shape):
    sentences = (map(line.format, range(1, 999), row) for row in tagged(rng, n_rows, shape)[0])
    path = Path(_folder().name, "corpus.txt")
    path.write_text("\n".join(map("".join, sentences)), encoding="utf-8")
    return (path,)


def topics(rng, n_terms, shape):
    model = TruncatedSVD(100 if shape == MANY_CLASSES else 10)
    model.components_ = rng.normal(size=(model.n_components, n_terms))
    return model, pd.Series(words(rng, n_terms))


def by_row(**methods):
    """A peer that learns nothing, and takes a row at a time."""
    return lambda X, y: {
        name: lambda X, work=work: [work(row) for row in X] for name, work in methods.items()
    }


def punkt(X, y):
    def fit(X, y=None):
        return PunktSentenceTokenizer(PunktTrainer("\n\n".join(X)).get_params())

    fitted = fit(X)
    methods = by_row(transform=fitted.tokenize, spans=lambda row: [*fitted.span_tokenize(row)])
    return methods(X, y) | {"fit": fit}


def sumy(X, y):
    split = PunktSentenceTokenizer().tokenize
    return {"transform": lambda X: by_sumy("SumBasic", map(split, X), 1, stem=False)}


def crfsuite(X, y):
    def fit(X, y):
        return CRFsuite(*PERCEPTRON).fit(X, y)

    return {"fit": fit, "predict": fit(X, y).predict}


def subjects():
    yield Subject(text.SentenceSplitter(), prose, 500, SHAPES, peers={"Punkt": punkt})
    nltk = NLTKWordTokenizer()
    peer = by_row(transform=nltk.tokenize, spans=lambda row: [*nltk.span_tokenize(row)])
    yield Subject(text.Tokenizer(), prose, 500, SHAPES, peers={"NLTK": peer})
    stems = text.TextNormalizer(stop_words="english", word_form="stem")
    peers = {"NLTK + PyStemmer": by_row(transform=by_nltk(Stemmer.Stemmer("english")))}
    yield Subject(stems, prose, 500, SHAPES, peers=peers, setting="stems")
    peers = {"simplemma": by_row(transform=lambda row: [simplemma.lemmatize(w, "en") for w in row])}
    lemmas = text.TextNormalizer(word_form="lemma")
    yield Subject(lemmas, tagged, 2_000, SHAPES, peers=peers, setting="lemmas")
    for analyzer, sizes, usual in ("word", (1, 2), 700), ("char", (3, 5), 200):
        settings = {"analyzer": analyzer, "ngram_range": sizes}
        peers = {"scikit-learn": like(TfidfVectorizer(**settings), "fit_transform", "transform")}
        ours = text.NGramVectorizer(**settings)
        yield Subject(ours, prose, usual, SHAPES, peers=peers, setting=analyzer)
    yield Subject(text.Summarizer(n_sentences=1), prose, 500, SHAPES, peers={"sumy": sumy})
    shapes = *SHAPES, MANY_CLASSES
    tagger = text.SequenceTagger(random_state=0)
    yield Subject(tagger, tagged, 100, shapes, peers={"CRFsuite": crfsuite})
    yield Subject(text.extract_spans, tagged, 3_000, shapes)
    for score in text.span_f1_score, text.span_report:
        yield Subject(score, two_taggings, 3_000, (WIDE, MANY_CLASSES))
    lines = {
        text.read_columns: "{1}\tNN\tO\n",
        text.read_conllu: "{}\t{}\t_\tX\t_\t_\t0\t_\t_\t_\n",
    }
    for read, line in lines.items():
        yield Subject(read, partial(corpus, line), 1_500, SHAPES, containers=())
    yield Subject(text.topic_table, topics, 30_000, (MANY_CLASSES,), fewest=10)
