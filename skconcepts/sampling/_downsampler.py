"""A classifier that trains on fewer majority rows and corrects for it."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import MetaEstimatorMixin, is_regressor
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, assert_all_finite, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.base import Estimator
from skconcepts._core.classifier import Classifier
from skconcepts._core.columns import Floats, count_rows, take_rows
from skconcepts._core.targets import find_classes
from skconcepts._core.validation import check_option, make_rng
from skconcepts._core.wrapping import (
    clone_for_weights,
    final_step,
    take_row_params,
    weight_parameter,
)
from skconcepts.sampling._calibration import refine_odds
from skconcepts.sampling._importance import keep_chances, sample_by_importance
from skconcepts.sampling._selection import select_rows


def _wrapped_has(*methods: str) -> Any:
    def check(self: "UpweightingDownsampler") -> bool:
        wrapped = getattr(self, "estimator_", self.estimator)
        return any(hasattr(wrapped, method) for method in methods)

    return available_if(check)


class UpweightingDownsampler(Classifier, MetaEstimatorMixin, Estimator):
    """Fit a classifier on one in ``factor`` majority rows, and keep its probabilities right.

    A Pipeline step cannot drop rows, so this wraps the classifier and ends the Pipeline. Rows are
    dropped in ``fit`` only.

    Where the classifier has ``predict_proba``, both ``predict`` and ``decision_function`` derive
    from the corrected probabilities. To move the threshold, wrap this estimator in
    ``TunedThresholdClassifierCV``.

    Parameters
    ----------
    estimator : classifier
        Any classifier, or a Pipeline that ends in one.
    factor : float, dict or "auto", default="auto"
        How far each class is thinned; see :func:`downsample`.
    sampling : {"uniform", "importance"}, default="uniform"
        "importance" keeps about as many rows, but favours those that a pilot model takes for
        another class; each row then has a factor of its own. The pilot is fitted on at most 1,500
        rows a class: a logistic regression if X is numeric, else a clone of ``estimator``.
    correction : {"auto", "log_odds", "weights"}, default="auto"
        "weights" multiplies the weight of each kept row by its class's factor. "log_odds" fits
        without that, and multiplies each class's predicted odds by its factor; flexible models
        stay far better calibrated so. "auto" is "weights" without a ``predict_proba``. With one it
        is "log_odds", then checked on dropped rows: if the mean prediction misses the true rate
        by over 2%, and by more than chance, the shift is adjusted until it does not. Under
        importance sampling it is "weights" for a linear model, which cannot follow a row's shift.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the choice of rows.

    Attributes
    ----------
    estimator_ : classifier
        The fitted clone. Under "log_odds" its own probabilities are those of the sample.
    classes_ : ndarray
        The classes.
    factors_ : ndarray of shape (n_classes,)
        Each class's rows over its kept rows.
    odds_ : ndarray of shape (n_classes,)
        What each class's predicted odds are multiplied by, besides any factor of the row's own.
    sampler_ : dict or None
        The pilot and the rule of importance sampling.
    correction_ : str
        The correction in use.
    sample_indices_ : ndarray
        The positions of the kept rows.
    sample_weight_ : ndarray
        The weights under which the kept rows stand for all rows: the factor times any given
        weight. Under "log_odds", the classifier receives the given weights alone.
    n_features_in_, feature_names_in_
        Those of ``estimator_``.

    References
    ----------
    King and Zeng (2001), "Logistic regression in rare events data", Political Analysis 9(2).

    Wang, Zhang and Wang (2021), "Nonuniform negative sampling and log odds correction with rare
    events data", NeurIPS.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skconcepts.sampling import UpweightingDownsampler
    >>> X, y = np.zeros((1000, 1)), np.repeat([1, 0], [100, 900])
    >>> model = UpweightingDownsampler(LogisticRegression(), factor=9).fit(X, y)
    >>> len(model.sample_indices_), model.predict_proba(X[:1]).round(2)
    (200, array([[0.9, 0.1]]))
    """

    __metadata_request__fit: ClassVar = {"sample_weight": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    def __init__(
        self,
        estimator: Any,
        *,
        factor: Any = "auto",
        sampling: str = "uniform",
        correction: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.factor = factor
        self.sampling = sampling
        self.correction = correction
        self.random_state = random_state

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Draw the rows to keep, and fit a clone of the classifier on them.

        Parameters
        ----------
        X : whatever the classifier accepts, of n_samples rows
        y : array-like of shape (n_samples,)
        **fit_params
            Passed on; those with an entry for each row are cut to the kept rows.
            ``sample_weight`` goes to the final step if the classifier is a Pipeline.
        """
        correction = self._choose_correction()
        estimator = clone_for_weights(self.estimator)
        weight_name = weight_parameter(estimator)
        sample_weight = fit_params.pop("sample_weight", None)
        if weight_name in fit_params:
            if sample_weight is not None:
                raise ValueError(f"Both sample_weight and {weight_name} were given. Give one.")
            sample_weight = fit_params.pop(weight_name)
        rng = make_rng(self.random_state)
        kept = select_rows(X, y, self.factor, sample_weight, rng)
        if len(kept.classes) > 1 and np.count_nonzero(kept.factors) == 1:
            raise ValueError("sample_weight is zero for all classes but one. Two are needed.")
        _check_finite(estimator, X)
        sampler, chances = None, None
        if self.sampling == "importance" and kept.factors.max() > 1:
            kept, sampler, chances = sample_by_importance(estimator, X, kept, fit_params, rng)

        fit_params = take_row_params(fit_params, count_rows(X), kept.rows)
        weights = kept.weights if correction == "weights" else kept.given_weights
        if weights is not None:
            if weight_name is None:
                raise ValueError(
                    f"{type(final_step(estimator)[1]).__name__} does not take or request "
                    "sample_weight, which correction='weights' and given weights both need. Use a "
                    "classifier that does, or correction='log_odds' with no weights."
                )
            fit_params[weight_name] = weights
        estimator.fit(take_rows(X, kept.rows), take_rows(y, kept.rows), **fit_params)

        self.estimator_, self.correction_, self.sampler_ = estimator, correction, sampler
        self.classes_ = np.asarray(getattr(estimator, "classes_", kept.classes))
        self.factors_ = kept.factors[find_classes(kept.classes, self.classes_.tolist())]
        self.odds_ = (
            self.factors_
            if correction == "log_odds" and sampler is None
            else np.ones(len(self.classes_))
        )
        if correction == "log_odds" and self.correction == "auto":
            self.odds_ = refine_odds(estimator, X, kept, self.odds_, chances, rng)
        self.sample_indices_, self.sample_weight_ = kept.rows, kept.weights
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable class of each row."""
        check_is_fitted(self)
        if not hasattr(self.estimator_, "predict_proba"):
            return self.estimator_.predict(X)
        if self._has_logits():
            logits = self._logits(X)
            return self.classes_.take(logits > 0 if logits.ndim == 1 else logits.argmax(axis=1))
        shares = self._shares(X)
        best = shares[1] > shares[0] if len(shares) == 2 else shares.argmax(axis=0)
        return self.classes_.take(best)

    @_wrapped_has("predict_proba")
    def predict_proba(self, X: Any) -> Floats:
        """Return class probabilities for the data as it was before downsampling."""
        check_is_fitted(self)
        shares = self._shares(X)
        if self.correction_ == "log_odds":
            shares /= shares.sum(axis=0)
        return shares.T

    @_wrapped_has("predict_proba")
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of ``predict_proba``."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    @_wrapped_has("predict_proba", "decision_function")
    def decision_function(self, X: Any) -> Floats:
        """Return finite log-odds (log-probabilities, for several classes), or else own scores."""
        check_is_fitted(self)
        if not hasattr(self.estimator_, "predict_proba"):
            return self.estimator_.decision_function(X)
        is_binary = len(self.classes_) == 2
        if is_binary and self._has_logits():
            return self._logits(X)
        shares = self._shares(X) if is_binary else self.predict_proba(X).T
        logs = np.maximum(shares, np.finfo(np.float64).tiny, dtype=np.float64)
        np.log(logs, out=logs)
        return logs[1] - logs[0] if is_binary else logs.T

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        return self.estimator_.feature_names_in_

    def get_metadata_routing(self) -> MetadataRouter:
        """Describe the metadata that this estimator and its classifier take."""
        return (
            MetadataRouter(owner=type(self).__name__)
            .add_self_request(self)
            .add(
                estimator=clone_for_weights(self.estimator),
                method_mapping=MethodMapping().add(caller="fit", callee="fit"),
            )
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        wrapped = get_tags(self.estimator)
        tags.input_tags = wrapped.input_tags
        if wrapped.classifier_tags is not None:
            tags.classifier_tags.multi_class = wrapped.classifier_tags.multi_class
            tags.classifier_tags.poor_score = wrapped.classifier_tags.poor_score
        return tags

    def _has_logits(self) -> bool:
        """Tell whether the classifier's scores are log-odds, which cost less than probabilities."""
        final = final_step(self.estimator_)[1]
        return (
            type(final) is LogisticRegression
            and (self.sampler_ is None or self.correction_ != "log_odds")
            # Older scikit-learn has other ways from scores to probabilities.
            and getattr(final, "multi_class", None) not in ("ovr", "multinomial")
            and (len(self.classes_) == 2 or final.solver != "liblinear")
        )

    def _logits(self, X: Any) -> Floats:
        logits = np.asarray(self.estimator_.decision_function(X), np.float64)
        shifts = np.log(self.odds_)
        logits += shifts[1] - shifts[0] if logits.ndim == 1 else shifts
        return logits

    def _shares(self, X: Any) -> Floats:
        """Return a multiple of each row's corrected probabilities, as (class, row)."""
        shares = np.asarray(self.estimator_.predict_proba(X)).T
        if self.correction_ != "log_odds":
            return shares
        if self.sampler_ is not None:
            shares = shares / keep_chances(self.sampler_, X).T
        # NumPy is slow along a short last axis.
        return np.multiply(shares, self.odds_[:, None], order="C" if len(shares) < 8 else "K")

    def _choose_correction(self) -> str:
        check_option("sampling", self.sampling, ["uniform", "importance"])
        check_option("correction", self.correction, ["auto", "log_odds", "weights"])
        if not hasattr(self.estimator, "fit") or is_regressor(self.estimator):
            raise ValueError(f"estimator must be a classifier; got {self.estimator!r}.")
        final = final_step(self.estimator)[1]
        if isinstance(final, FixedThresholdClassifier | TunedThresholdClassifierCV):
            raise ValueError(
                f"The threshold of estimator would be set for the sample. Wrap the other way "
                f"round: {type(final).__name__}(UpweightingDownsampler(classifier))."
            )
        if get_tags(self.estimator).input_tags.pairwise:
            raise ValueError("estimator takes a precomputed matrix, whose rows cannot be dropped.")
        has_probabilities = hasattr(self.estimator, "predict_proba")
        if self.correction == "log_odds" and not has_probabilities:
            raise ValueError(
                f"correction='log_odds' needs predict_proba, which {self.estimator!r} lacks. "
                "Use correction='weights'."
            )
        if self.correction != "auto":
            return self.correction
        is_linear = isinstance(final, LogisticRegression | SGDClassifier)
        too_stiff = is_linear and self.sampling == "importance"
        return "log_odds" if has_probabilities and not too_stiff else "weights"


def _check_finite(estimator: Any, X: Any) -> None:
    """Refuse NaN that the classifier would refuse, whether or not its row happens to be kept."""
    tags = get_tags(estimator)
    # A Pipeline's tags, and so those of anything around one, do not tell what it accepts.
    parts = [estimator, *estimator.get_params().values()]
    if tags.input_tags.allow_nan or any(isinstance(p, Pipeline) for p in parts):
        return
    values = X.tocsr().data if sparse.issparse(X) else np.asarray(X)
    if values.dtype.kind == "f":
        assert_all_finite(values, estimator_name=type(estimator).__name__, input_name="X")
