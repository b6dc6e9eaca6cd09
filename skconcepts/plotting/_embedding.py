"""Words on a map, near those that are used alike."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.columns import as_numbers
from skconcepts._core.validation import check_length, check_number, check_option, check_seed
from skconcepts.plotting._axes import get_axes, literal

MAX_WORDS = 1000
# Where a label may stand, in order of preference: to which side of its point, and how high.
_PLACES = (
    (1, 0),
    (-1, 0),
    (0, 1),
    (0, -1),
    (1, 1),
    (1, -1),
    (-1, 1),
    (-1, -1),
    (0, 1.5),
    (0, -1.5),
)
_GAP = 3  # points between a mark and its label


class WordMapDisplay:
    """Word vectors in two dimensions, each point with its word.

    Parameters
    ----------
    words : list of length n_words
    coordinates : array-like of shape (n_words, 2)
    groups : list of length n_words, optional
        A name for each word's group, which has a colour of its own.

    Attributes
    ----------
    labels_ : list of matplotlib Annotation
        One for each word.
    ax_, figure_ : matplotlib Axes and Figure

    Examples
    --------
    >>> from skconcepts.embedding import Word2Vec
    >>> from skconcepts.plotting import WordMapDisplay
    >>> model = Word2Vec(random_state=0).fit(["cats chase mice", "we drink tea"] * 5)
    >>> groups = {"animals": ["cats", "mice"], "drinks": ["tea"]}
    >>> WordMapDisplay.from_estimator(model, groups).coordinates.shape
    (3, 2)
    """

    def __init__(self, words: Any, coordinates: Any, groups: Any = None) -> None:
        self.words, self.coordinates, self.groups = words, coordinates, groups

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        words: Any = 50,
        *,
        method: str = "pca",
        random_state: Any = 0,
        ax: Any = None,
    ) -> Self:
        """Project the unit vectors of some words of a fitted embedding.

        Parameters
        ----------
        estimator : Word2Vec, FastText, GloVe or PretrainedVectors
        words : int, list or dict, default=50
            So many of the commonest words; these words; or lists of words under group names.
        method : {"pca", "tsne"}, default="pca"
            PCA keeps directions, such as those of analogies. t-SNE keeps near neighbours together.
        random_state : int, RandomState or None, default=0
            Seeds t-SNE.
        ax : matplotlib Axes, optional
        """
        check_is_fitted(estimator, "vectors_")
        check_option("method", method, ["pca", "tsne"])
        check_seed(random_state)
        groups = None
        if isinstance(words, Mapping):
            lists = {name: [some] if np.isscalar(some) else some for name, some in words.items()}
            groups = [name for name, some in lists.items() for _ in some]
            words = [word for some in lists.values() for word in some]
        elif words is None or np.isscalar(words):
            check_number("words", words, at_least=2, integer=True)
            words = estimator.vocabulary_[:words]
        words = list(words)
        if not 2 <= len(words) <= MAX_WORDS:
            raise ValueError(f"words must name 2 to {MAX_WORDS:,} words; got {len(words):,}.")
        vectors = normalize(estimator.word_vectors(words))
        return cls(words, _project(vectors, method, random_state), groups).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the map, on a new figure unless ``ax`` is given."""
        points = as_numbers(self.coordinates, "coordinates")
        if points.shape != (len(self.words), 2):
            raise ValueError(
                f"coordinates must have the shape {(len(self.words), 2)}; got {points.shape}."
            )
        groups = [None] * len(points) if self.groups is None else list(self.groups)
        check_length("groups", len(groups), len(points))
        self.ax_ = get_axes(ax, figsize=(8, 6))
        self.figure_ = self.ax_.figure
        for number, name in enumerate(dict.fromkeys(groups)):
            chosen = points[[group is name or group == name for group in groups]]
            marker = "os^D"[number // 10 % 4]  # the colours come round after ten
            self.ax_.scatter(*chosen.T, s=16, marker=marker, label=literal(name))
        if self.groups is not None:
            self.ax_.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        self.ax_.margins(0.1)
        self.ax_.set(xticks=[], yticks=[])
        self.ax_.set_aspect("equal", adjustable="datalim")
        self._label(points)
        return self

    def _label(self, points: Any) -> None:
        """Put each word on the side of its point where it covers least."""
        self.figure_.figure.draw_without_rendering()  # settles the layout, and so the distances
        spots = self.ax_.transData.transform(points) * 72 / self.figure_.dpi
        lows, highs, self.labels_ = spots - 2, spots + 2, []
        places = np.array(_PLACES)
        for word, point, spot in zip(self.words, points, spots, strict=True):
            label = self.ax_.annotate(
                literal(word), point, (0, 0), textcoords="offset points", ha="center", va="center"
            )
            label.set(fontsize="small", in_layout=False)
            half = label.get_window_extent().size * 36 / self.figure_.dpi + 0.5
            shifts = places * (half + _GAP)
            centres = (spot + shifts)[:, None]
            shared = np.minimum(centres + half, highs) - np.maximum(centres - half, lows)
            label.xyann = shift = shifts[shared.clip(0).prod(axis=2).sum(axis=1).argmin()]
            lows = np.vstack([lows, spot + shift - half])
            highs = np.vstack([highs, spot + shift + half])
            self.labels_.append(label)


def _project(vectors: Any, method: str, random_state: Any) -> Any:
    left, values, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    points = np.pad(left * values, [(0, 0), (0, 1)])[:, :2]  # a vector may have one component
    if method == "pca":
        return points
    from sklearn.manifold import TSNE

    perplexity = float(np.clip((len(vectors) - 1) / 4, 1, 30))
    tsne = TSNE(perplexity=perplexity, init=points * 1e-4, random_state=random_state)
    return tsne.fit_transform(vectors)
