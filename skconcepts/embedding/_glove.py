"""GloVe: vectors whose products fit the logarithms of co-occurrence counts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from skconcepts._core.columns import Array
from skconcepts._core.jit import kernel
from skconcepts._core.levels import Codes
from skconcepts._core.progress import track
from skconcepts._core.threads import map_threads
from skconcepts._core.validation import check_flag, check_number
from skconcepts.embedding._base import TrainedEmbedding
from skconcepts.embedding._cooccurrence import count_cooccurrences
from skconcepts.embedding._corpus import Corpus
from skconcepts.embedding._pooling import Singles
from skconcepts.embedding._rows import Rows, dot, make_rows, mix, prefetch, random_rows

_FLOATS_PER_TASK = 2**24
_FILLED_WORDS = 256
_AHEAD = 4  # pairs between fetching a row and using it
_BIAS, _BIAS_SQUARES, _VECTOR_SQUARES = range(3)


class GloVe(TrainedEmbedding):
    """Word vectors that fit the logarithms of co-occurrence counts, and document vectors.

    Over the pairs that occur, it minimises ``Σ f(x) (w[i]·c[j] + a[i] + b[j] - log x)²``, where x
    is the pair's count and ``f(x) = min(x / x_max, 1) ** exponent``. A word's vector is ``w + c``.
    Among the 256 commonest words, a pair that never occurs counts as half a distant one. Time for
    an epoch, and memory, grow with the number of distinct pairs.

    Parameters
    ----------
    window : int, default=10
        Two words ``d`` apart add ``1 / d`` to their count, up to this distance.
    x_max : float, default=20.0
        The count from which a pair has full weight. The paper has 100, for billions of tokens.
    exponent : float, default=0.75
        How fast the weight of a rarer pair falls.
    whiten : bool, default=True
        After training, centre the vectors and damp their strongest directions, with each word
        weighted by its count. Cosines then follow meaning more, and frequency less. False gives
        the paper's vectors.
    n_epochs : int or "auto", default="auto"
        "auto" is 15 from four million tokens up. Below, it doubles as the corpus shrinks fourfold,
        up to 150.
    learning_rate : float, default=0.2
        AdaGrad's first rate.
    n_components, min_count, max_words, weighting, lowercase, punctuation
        As in :class:`Word2Vec`.
    random_state, n_jobs, verbose
        As in :class:`Word2Vec`. With several threads, a seed does not reproduce a fit.

    Attributes
    ----------
    loss_curve_ : ndarray of shape (n_epochs,)
        Half the mean weighted squared error of a pair, during each epoch.
    vocabulary_, vectors_, counts_, word_weights_, common_component_, min_count_, n_epochs_
        As in :class:`Word2Vec`.
    n_features_in_, feature_names_in_
        The number and names of the columns, if X was a table.

    References
    ----------
    Pennington, Socher and Manning (2014), "GloVe: global vectors for word representation", EMNLP.

    Examples
    --------
    >>> from skconcepts.embedding import GloVe
    >>> texts = ["Cats chase mice.", "Dogs chase mice.", "We drink tea.", "We drink coffee."]
    >>> model = GloVe(n_components=8, random_state=0).fit(texts * 5)
    >>> model.similarity("tea", "coffee") > model.similarity("tea", "mice")
    True
    """

    _usual_epochs = 15

    def __init__(
        self,
        *,
        n_components: int = 100,
        window: int = 10,
        min_count: int | str = "auto",
        max_words: int | None = None,
        x_max: float = 20.0,
        exponent: float = 0.75,
        whiten: bool = True,
        n_epochs: int | str = "auto",
        learning_rate: float = 0.2,
        weighting: str = "mean",
        lowercase: bool = True,
        punctuation: str = "drop",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_components = n_components
        self.window = window
        self.min_count = min_count
        self.max_words = max_words
        self.x_max = x_max
        self.exponent = exponent
        self.whiten = whiten
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.weighting = weighting
        self.lowercase = lowercase
        self.punctuation = punctuation
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("x_max", self.x_max, above=0)
        check_number("exponent", self.exponent, at_least=0, at_most=1)
        check_flag("whiten", self.whiten)

    def _train(
        self, corpus: Corpus, chosen: Codes, n_epochs: int, rng: np.random.Generator
    ) -> Singles:
        n_words, n_components = len(chosen), int(self.n_components)
        pairs = self._shuffled_pairs(corpus, chosen, rng)
        n_pairs = len(pairs[0])
        # The words' rows come first, and then their rows as contexts.
        vectors = random_rows(2 * n_words, n_components, rng)
        state = np.tile(np.array([0, 1, 1], np.float32), (2 * n_words, 1))
        rate = float(self.learning_rate)
        starts = np.arange(0, n_pairs, size := _FLOATS_PER_TASK // vectors.shape[1])

        def tasks() -> Iterator[int]:
            for _ in range(n_epochs):
                yield from rng.permutation(starts).tolist()

        def run(start: int) -> float:
            share = (array[start : start + size] for array in pairs)
            return _descend(*share, vectors, state, make_rows(1, n_components), n_components, rate)

        done = map_threads(run, tasks(), self.n_jobs)
        losses = list(track(done, self.verbose, "Training", n_epochs * len(starts)))
        self._check_stable(vectors)
        self.loss_curve_ = np.reshape(losses, (n_epochs, -1)).sum(axis=1) / n_pairs
        sums = vectors[:n_words, :n_components] + vectors[n_words:, :n_components]
        return _whiten(sums, corpus.counts[chosen]) if self.whiten else sums

    def _shuffled_pairs(
        self, corpus: Corpus, chosen: Codes, rng: np.random.Generator
    ) -> tuple[Array, Array, Array, Array]:
        """Return each pair's two rows, the logarithm of its count, and its weight."""
        matrix = count_cooccurrences(corpus, chosen, int(self.window), self.n_jobs, self.verbose)
        # Pairs that never occur are all that keeps unrelated words apart in a small corpus.
        absent = matrix[:_FILLED_WORDS, :_FILLED_WORDS].toarray() == 0
        filling = sparse.csr_array(absent * (0.5 / min(self.window, corpus.longest_sentence)))
        filling.resize(matrix.shape)
        matrix += filling
        table = np.empty((matrix.nnz, 3), np.int32)
        table[:, 0] = np.arange(len(chosen), dtype=np.int32).repeat(np.diff(matrix.indptr))
        table[:, 1] = matrix.indices + len(chosen)
        table.view(np.float32)[:, 2] = matrix.data
        del matrix
        table = table.take(rng.permutation(np.arange(len(table), dtype=np.uint32)), axis=0)
        counts = table.view(np.float32)[:, 2]
        weights = np.minimum(counts / np.float32(self.x_max), 1) ** np.float32(self.exponent)
        return table[:, 0].copy(), table[:, 1].copy(), np.log(counts), weights


def _whiten(vectors: Singles, counts: Array) -> Singles:
    """Centre on the mean token, and cut each variance above the average to its root, in that unit.

    Weaker directions are left alone, since in a small corpus they are noise.
    """
    shares = (counts / counts.sum()).astype(np.float32)
    centred = vectors - shares @ vectors
    variances, axes = np.linalg.eigh((centred.T * shares) @ centred)
    if not variances.any():
        return vectors
    return centred @ (axes * np.maximum(variances / variances.mean(), 1) ** -0.25 @ axes.T)


@kernel
def _descend(
    words: Array,
    contexts: Array,
    targets: Array,
    weights: Array,
    vectors: Rows,
    state: Array,
    scratch: Rows,
    n_components: int,
    rate: float,
) -> float:
    """Take an AdaGrad step for each pair, and return the sum of their losses.

    A vector has one sum of squared gradients, the mean over its components.
    """
    loss = 0.0
    for pair in range(len(words)):
        if pair + _AHEAD < len(words):
            prefetch(vectors, words[pair + _AHEAD])
            prefetch(vectors, contexts[pair + _AHEAD])
        i, j = np.uintp(words[pair]), np.uintp(contexts[pair])
        error = dot(vectors, i, vectors, j) + state[i, _BIAS] + state[j, _BIAS] - targets[pair]
        gradient = weights[pair] * error
        loss += gradient * error / 2
        square = gradient * gradient
        state[i, _VECTOR_SQUARES] += square * dot(vectors, j, vectors, j) / n_components
        state[j, _VECTOR_SQUARES] += square * dot(vectors, i, vectors, i) / n_components
        step = -rate * gradient
        mix(0.0, scratch, 0, 1.0, vectors, i)
        mix(1.0, vectors, i, step / np.sqrt(state[i, _VECTOR_SQUARES]), vectors, j)
        mix(1.0, vectors, j, step / np.sqrt(state[j, _VECTOR_SQUARES]), scratch, 0)
        for row in (i, j):
            state[row, _BIAS_SQUARES] += square
            state[row, _BIAS] += step / np.sqrt(state[row, _BIAS_SQUARES])
    return loss
