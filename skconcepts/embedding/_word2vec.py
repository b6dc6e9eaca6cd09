"""Word2Vec, and what FastText shares with it."""

from typing import Any

import numpy as np

from skconcepts._core.levels import Codes
from skconcepts._core.progress import track
from skconcepts._core.ragged import Ragged
from skconcepts._core.threads import map_threads
from skconcepts._core.validation import check_number, check_option
from skconcepts.embedding._base import TrainedEmbedding
from skconcepts.embedding._corpus import Corpus
from skconcepts.embedding._negative_sampling import Trainer
from skconcepts.embedding._pooling import Singles
from skconcepts.embedding._rows import Rows, random_rows


class PredictiveEmbedding(TrainedEmbedding):
    """An embedding that learns to tell a word's neighbours from noise."""

    algorithm: str
    n_negatives: int
    subsample: float | None

    _usual_epochs = 5

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_option("algorithm", self.algorithm, ["skipgram", "cbow"])
        check_number("n_negatives", self.n_negatives, at_least=1, at_most=1000, integer=True)
        check_number("subsample", self.subsample, at_least=0, at_most=1, also=[None])

    def _descend(
        self,
        corpus: Corpus,
        chosen: Codes,
        n_epochs: int,
        rng: np.random.Generator,
        parts: Ragged | None = None,
    ) -> Rows:
        """Return a trained row for each word, or for each part of a word."""
        n_rows = len(chosen) if parts is None else parts.values.max() + 1
        trainer = Trainer(
            codes=corpus.documents.values,
            ranks=corpus.rank(chosen),
            counts=corpus.counts[chosen],
            vectors=random_rows(int(n_rows), int(self.n_components), rng),
            parts=parts,
            cbow=self.algorithm == "cbow",
            window=int(self.window),
            longest_sentence=corpus.longest_sentence,
            n_negatives=int(self.n_negatives),
            subsample=self.subsample,
            learning_rate=float(self.learning_rate),
            n_epochs=n_epochs,
            rng=rng,
        )
        done = map_threads(trainer.run, trainer.tasks(), self.n_jobs)
        for _ in track(done, self.verbose, "Training", trainer.n_tasks):
            pass
        self._check_stable(trainer.vectors)
        return trainer.vectors[:, : self.n_components]


class Word2Vec(PredictiveEmbedding):
    """Word vectors by skip-gram or CBOW with negative sampling, and document vectors from them.

    Parameters
    ----------
    algorithm : {"skipgram", "cbow"}, default="skipgram"
        Predict a word from each of its neighbours, or from their mean, which is faster.
    n_components : int, default=100
        The length of a vector.
    window : int, default=5
        The farthest neighbour on either side. Each position draws its own reach, from 1 to this.
    min_count : int or "auto", default="auto"
        Rarer words are left out. "auto" is 1, and 1 more for each 50,000 tokens, up to 5.
    max_words : int or None, default=None
        Keep only this many of the commonest words.
    n_negatives : int, default=5
        Noise words for each true one, drawn in proportion to their counts to the power 0.75.
    subsample : float or None, default=1e-3
        Words with more than about this share of the corpus are thinned at random.
    n_epochs : int or "auto", default="auto"
        "auto" is 5 from four million tokens up. Below, it doubles as the corpus shrinks fourfold,
        up to 50.
    learning_rate : float, default=0.05
        The first rate, which falls linearly to near 0.
    weighting : {"mean", "tfidf", "sif"}, default="mean"
        How a document's words are averaged: equally; by inverse document frequency; or by smooth
        inverse frequency, less the direction that the training documents share.
    lowercase : bool, default=True
        Fold the case of raw text. Tokens are learnt as they are given, and one that is not in the
        vocabulary is looked up in any case.
    punctuation : {"drop", "delete", "split", "attach"}, default="drop"
        In raw text, a mark counts as a space; vanishes; is a token; or counts as a letter.
    random_state : int, RandomState, Generator or None, default=None
        A seed reproduces a fit on one thread.
    n_jobs : int or None, default=None
        Threads. Several update the vectors at once without locks, so that their fits are about as
        good, but differ from run to run even with a seed.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    vocabulary_ : ndarray of shape (n_words,)
        The words, commonest first.
    vectors_ : float32 ndarray of shape (n_words, n_components)
    counts_ : ndarray of shape (n_words,)
    word_weights_ : ndarray of shape (n_words + 1,)
        Each word's weight in a document, and last that of an unseen word.
    common_component_ : ndarray of shape (n_components,) or None
        The direction that "sif" removes.
    min_count_, n_epochs_ : int
        The values that were used.
    n_features_in_, feature_names_in_
        The number and names of the columns, if X was a table.

    References
    ----------
    Mikolov, Sutskever, Chen, Corrado and Dean (2013), "Distributed representations of words and
    phrases and their compositionality", NeurIPS.

    Ji, Satish, Li and Dubey (2016), "Parallelizing word2vec in shared and distributed memory",
    for sharing noise words within a window.

    Arora, Liang and Ma (2017), "A simple but tough-to-beat baseline for sentence embeddings", ICLR.

    Examples
    --------
    >>> from skconcepts.embedding import Word2Vec
    >>> texts = ["Cats chase mice.", "Dogs chase mice.", "We drink tea.", "We drink coffee."]
    >>> model = Word2Vec(n_components=8, random_state=0).fit(texts * 5)
    >>> model.most_similar("tea")[0][0]
    'coffee'
    >>> model.transform(["Dogs drink tea", None]).shape
    (2, 8)
    """

    def __init__(
        self,
        *,
        algorithm: str = "skipgram",
        n_components: int = 100,
        window: int = 5,
        min_count: int | str = "auto",
        max_words: int | None = None,
        n_negatives: int = 5,
        subsample: float | None = 1e-3,
        n_epochs: int | str = "auto",
        learning_rate: float = 0.05,
        weighting: str = "mean",
        lowercase: bool = True,
        punctuation: str = "drop",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.algorithm = algorithm
        self.n_components = n_components
        self.window = window
        self.min_count = min_count
        self.max_words = max_words
        self.n_negatives = n_negatives
        self.subsample = subsample
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.weighting = weighting
        self.lowercase = lowercase
        self.punctuation = punctuation
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _train(
        self, corpus: Corpus, chosen: Codes, n_epochs: int, rng: np.random.Generator
    ) -> Singles:
        return self._descend(corpus, chosen, n_epochs, rng).copy()
