"""The leading terms of a topic model."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.columns import as_column
from skconcepts._core.validation import check_number


def topic_table(model: Any, terms: Any = None, *, n_terms: int = 10) -> pd.DataFrame:
    """List the leading terms of each topic of LSI (``TruncatedSVD``), LDA or NMF.

    Parameters
    ----------
    model : estimator
        A fitted Pipeline that holds a vectorizer and a topic model, or the topic model alone.
    terms : list of str, fitted vectorizer or None, default=None
        The names of the topic model's columns, if it is not in a Pipeline.
    n_terms : int, default=10
        The most terms for each topic. Those of weight 0 are left out.

    Returns
    -------
    DataFrame
        A row for each topic, with lists of ``terms`` and of their ``weights``, largest in size
        first. LDA's weights are probabilities, and LSI's may be negative.
        ``explode(["terms", "weights"])`` gives a row for each term.

    Examples
    --------
    >>> from sklearn.decomposition import TruncatedSVD
    >>> from sklearn.pipeline import make_pipeline
    >>> from skconcepts.text import NGramVectorizer, topic_table
    >>> texts = ["cats purr", "cats nap", "cats purr", "rates rise", "rates"]
    >>> model = make_pipeline(NGramVectorizer(), TruncatedSVD(2, random_state=0)).fit(texts)
    >>> topic_table(model, n_terms=2)["terms"].tolist()
    [['cats', 'purr'], ['rates', 'rise']]
    """
    from sklearn.decomposition import LatentDirichletAllocation  # slow to import

    check_number("n_terms", n_terms, at_least=1, integer=True)
    model = getattr(model, "best_estimator_", model)
    check_is_fitted(model)
    steps = _steps(model)
    positions = [at for at, step in enumerate(steps) if hasattr(step, "components_")]
    if not positions:
        raise TypeError(
            "model must be, or hold, a topic model with components_, such as TruncatedSVD, "
            f"LatentDirichletAllocation or NMF; got {model!r:.80}."
        )
    topics = steps[positions[0]]
    if terms is None and not positions[0]:
        raise ValueError("Give terms, or a Pipeline with the vectorizer before the topic model.")
    if terms is None:
        for step in steps[: positions[0]]:
            terms = (
                step.get_feature_names_out(terms)
                if hasattr(step, "get_feature_names_out")
                else None
            )
    elif hasattr(terms, "get_feature_names_out"):
        terms = terms.get_feature_names_out()
    names, weights = np.asarray(as_column(terms, "terms"), object), topics.components_
    if len(names) != weights.shape[1]:
        raise ValueError(
            f"terms has {len(names):,} names, and the model {weights.shape[1]:,} columns. Give "
            "those of the vectorizer that it was fitted after."
        )
    if isinstance(topics, LatentDirichletAllocation):
        weights = weights / weights.sum(axis=1, keepdims=True)
    rows = []
    for topic in weights:
        sizes = abs(topic)
        least = np.partition(sizes, -min(n_terms, len(sizes)))[-n_terms:][0]
        leading = np.flatnonzero((sizes >= least) & (sizes > 0))
        leading = leading[np.argsort(-sizes[leading], kind="stable")[:n_terms]]
        rows.append((names[leading].tolist(), topic[leading].tolist()))
    return pd.DataFrame(rows, columns=["terms", "weights"]).rename_axis("topic")


def _steps(model: Any) -> list[Any]:
    if not hasattr(model, "steps"):
        return [] if model is None or isinstance(model, str) else [model]
    return [inner for _, step in model.steps for inner in _steps(step)]
