"""How much typing a language model saves."""

from typing import Any

import numpy as np

from skconcepts._core.columns import count_rows
from skconcepts._core.validation import check_number, check_weights
from skconcepts.metrics._labels import undefined
from skconcepts.metrics._scorer import Scorer, final_model


class KeystrokeScorer(Scorer):
    """Score a language model by minus the mean number of characters typed for a word.

    A word is typed until the model gives it a probability above ``confidence``, or to its end if
    that never happens. The model needs ``completion_probabilities``, as ``NGramLanguageModel``
    has, and may end a Pipeline or be the best of a search.

    Parameters
    ----------
    confidence : float, default=0.6
        The probability that the right completion must pass.

    Examples
    --------
    >>> from skconcepts.metrics import KeystrokeScorer
    >>> from skconcepts.sequence import NGramLanguageModel
    >>> model = NGramLanguageModel().fit(["good morning", "good evening"] * 10)
    >>> KeystrokeScorer()(model, ["good evening"])  # no key for "good", and "e" for "evening"
    -0.5
    """

    def __init__(self, *, confidence: float = 0.6) -> None:
        self.confidence = confidence

    def _check_parameters(self) -> None:
        check_number("confidence", self.confidence, above=0, below=1)

    def _evaluate(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
        model, X = final_model(estimator, X)
        if not hasattr(model, "completion_probabilities"):
            raise ValueError(
                f"{model!r} completes no words. KeystrokeScorer needs a model with "
                "completion_probabilities, such as NGramLanguageModel."
            )
        typing = model.completion_probabilities(X)
        rows, typed = typing["row"].to_numpy(), typing["typed"].to_numpy()
        weights = check_weights(sample_weight, count_rows(X))
        firsts = (typed == 0).nonzero()[0]
        weights = np.ones(len(firsts)) if weights is None else weights[rows[firsts]]
        if not weights.any():
            return undefined("The number of keystrokes", "X holds no word")
        lengths = np.diff(firsts, append=len(typed))
        is_offered = typing["probability"].to_numpy() > self.confidence
        keys = np.minimum.reduceat(np.where(is_offered, typed, lengths.repeat(lengths)), firsts)
        return -float(np.average(keys, weights=weights))
