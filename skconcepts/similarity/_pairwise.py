"""The similarity of every row to every other."""

from typing import Any

from skconcepts._core.columns import Floats
from skconcepts.similarity._index import Run, SetIndex
from skconcepts.similarity._input import MATRIX, read_rows
from skconcepts.similarity._sets import Universe, check_measure, token_rule


def jaccard_similarity(
    X: Any,
    Y: Any = None,
    *,
    analyzer: str = "word",
    ngram_range: tuple[int, int] = (1, 1),
    lowercase: bool = True,
    metric: str = "jaccard",
    weighting: str | None = None,
    n_jobs: int | None = None,
    verbose: bool | int = False,
) -> Floats:
    """Return the exact similarity of each row of X to each row of Y, as sets.

    An empty set has similarity 0 with every set, itself included.

    Parameters
    ----------
    X : text, collections of tokens, or a matrix
        A list, Series or one-column frame of strings or of sets, lists or tuples; a missing row
        is empty. Or a dense or sparse matrix, in which a non-zero cell means membership.
    Y : like X, optional
        By default, X.
    analyzer : {"word", "char", "char_wb"}, default="word"
        Cut text into n-grams of words, of characters, or of characters within words.
    ngram_range : (int, int), default=(1, 1)
        The shortest and longest n-grams. A text too short for any is one token.
    lowercase : bool, default=True
        Fold the case of text.
    metric : {"jaccard", "dice", "cosine", "overlap"}, default="jaccard"
        The size of the intersection over that of the union; over the mean of the sets' sizes;
        over their geometric mean; or over the smaller of them.
    weighting : {None, "idf"}, default=None
        With "idf", a size is the sum of its tokens' ``1 + ln((1 + n) / (1 + df))``, counted on
        the n rows of Y. The cosine squares these weights, as that of TF-IDF vectors does.
    n_jobs : int, optional
        The number of threads.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    ndarray of shape (n_rows_X, n_rows_Y)

    Examples
    --------
    >>> from skconcepts.similarity import jaccard_similarity
    >>> jaccard_similarity(["Acme Corp."], ["acme corp holdings international", None])
    array([[0.5, 0. ]])
    >>> jaccard_similarity([{1, 2, 3}], [{2, 3}], metric="dice")
    array([[0.8]])
    """
    rule, run = token_rule(analyzer, ngram_range, lowercase), Run.plan(n_jobs, verbose)
    check_measure(metric, weighting)
    others = read_rows(X) if Y is None else read_rows(Y, name="Y")
    rows = others if Y is None else read_rows(X, others.kind)
    if rows.kind == MATRIX and Y is not None:
        if rows.data.shape[1] != others.data.shape[1]:
            raise ValueError(
                f"X has {rows.data.shape[1]} columns and Y has {others.data.shape[1]}. "
                "Give both the same columns."
            )
        if hasattr(X, "columns") and hasattr(Y, "columns") and list(X.columns) != list(Y.columns):
            raise ValueError("X and Y name their columns differently. Give both the same columns.")
    universe, sets = Universe.learn(others, rule, metric, weighting)
    queries = sets if Y is None else universe.encode(rows)
    return SetIndex(sets, universe.weights, metric).compare(queries, run)
