"""A whole mixed table in, a numeric matrix out."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.base import Estimator
from skconcepts._core.columns import Floats
from skconcepts._core.levels import Vocabulary
from skconcepts._core.tables import column_label, column_position, input_names, read_table
from skconcepts._core.validation import (
    check_dense_size,
    check_number,
    check_option,
    check_weights,
    make_rng,
)
from skconcepts.encoding._cross_fitting import check_cv
from skconcepts.encoding._hashing import HashingEncoder
from skconcepts.encoding._means import TARGET_TYPES
from skconcepts.encoding._planning import ENCODINGS, Part, Planner, Reading, read_parts
from skconcepts.encoding._target import TargetEncoder


class AutoCategoryEncoder(TransformerMixin, Estimator):
    """Turn a mixed table into a dense numeric matrix, choosing an encoding for each column.

    Measurements pass through, with gaps filled by the mean and flagged. Dates are split into parts,
    and an ordered categorical becomes its rank. A column of few levels is one-hot encoded. Many
    levels get cross-fitted target encoding, with joint effects, interactions and counts and with
    rates as log-odds; or hashing if there is no y. Whole numbers are told to be ids or measurements
    by the column's name, by their relation to y, and by their spread. ``choices_`` shows each
    decision.

    Parameters
    ----------
    overrides : dict, optional
        From a column's name or position to its encoding: "number", "date", "ordinal", "one-hot",
        "target", "hash" or "drop".
    max_one_hot : int, default=12
        The most levels that are one-hot encoded.
    n_hash_features : int, default=256
        The number of outputs that all hashed columns share.
    interactions : "auto" or None, default="auto"
        Whether to look for useful pairs and triples of categorical columns.
    cv, target_type, random_state
        As for :class:`TargetEncoder`.

    Attributes
    ----------
    choices_ : DataFrame
        For each column, its ``encoding`` and the ``reason``.
    readings_, parts_ : list of dict
        How each column is read, and how each column or part of a date is encoded.
    target_encoder_, hashing_encoder_ : estimator or None
        The fitted encoders of the columns that need them.
    target_outputs_ : ndarray of int
        The outputs of ``target_encoder_`` that are kept.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> import pandas as pd
    >>> from skconcepts.encoding import AutoCategoryEncoder
    >>> table = pd.DataFrame({"price": [1.5, None, 2.5], "colour": ["red", "blue", "red"]})
    >>> AutoCategoryEncoder().set_output(transform="pandas").fit_transform(table)
       price  price_missing  colour_blue  colour_red
    0    1.5            0.0          0.0         1.0
    1    2.0            1.0          1.0         0.0
    2    2.5            0.0          0.0         1.0
    """

    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}

    def __init__(
        self,
        *,
        overrides: Mapping[Any, str] | None = None,
        max_one_hot: int = 12,
        n_hash_features: int = 256,
        interactions: str | None = "auto",
        cv: Any = 5,
        target_type: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.overrides = overrides
        self.max_one_hot = max_one_hot
        self.n_hash_features = n_hash_features
        self.interactions = interactions
        self.cv = cv
        self.target_type = target_type
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose and fit the encodings. The parameters are those of ``TargetEncoder.fit``."""
        self.fit_transform(X, y, sample_weight, groups)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Floats:
        """Fit, and return the rows' features, with those made from y cross-fitted."""
        check_number("max_one_hot", self.max_one_hot, at_least=0, integer=True)
        check_number("n_hash_features", self.n_hash_features, at_least=1, integer=True)
        check_option("interactions", self.interactions, ["auto", None])
        check_option("target_type", self.target_type, TARGET_TYPES)
        check_cv(self.cv)
        columns, rng = read_table(self, X, reset=True), make_rng(self.random_state)
        weights, overrides = check_weights(sample_weight, len(columns[0])), self._overrides()
        planner = Planner(self, X, y, weights, groups, rng)
        self.readings_: list[Reading] = []
        self.parts_: list[Part] = []
        data = []
        for position, column in enumerate(columns):
            reading, parts = planner.plan(position, column, overrides.get(position))
            self.readings_.append(reading)
            self.parts_ += [part for part, _ in parts]
            data += [values for _, values in parts]
        self._forget_derived()

        self.target_encoder_, self.hashing_encoder_, encoded = None, None, None
        if self._hashed():
            encoder = HashingEncoder(n_features=self.n_hash_features, sparse_output=False)
            self.hashing_encoder_ = encoder.set_output(transform="default").fit(self._to_hash(data))
        if y is not None and self._targeted():
            data = [
                values if part["column"] in overrides else planner.add_bins(part, values)
                for part, values in zip(self.parts_, data, strict=True)
            ]
            codes = self._to_target(data)
            self.target_encoder_ = TargetEncoder(
                cv=self.cv,
                target_type=self.target_type,
                interactions=self.interactions,
                joint=codes.shape[1] > 1,
                add_counts=True,
                random_state=int(rng.integers(2**31)),
            ).set_output(transform="default")
            encoded = self.target_encoder_.fit_transform(codes, y, weights, groups)
            self.target_outputs_ = self._useful_outputs(self.target_encoder_, encoded, planner)
        return self._assemble(data, encoded, len(columns[0]))

    def transform(self, X: Any) -> Floats:
        """Encode new rows."""
        check_is_fitted(self)
        columns = read_table(self, X, reset=False)
        vocabularies = self._derive("vocabularies", self._vocabularies)
        data = read_parts(
            self.readings_, self.parts_, vocabularies, columns, partial(column_label, self)
        )
        encoder = self.target_encoder_
        encoded = None if encoder is None else encoder.transform(self._to_target(data))
        return self._assemble(data, encoded, len(columns[0]))

    @property
    def choices_(self) -> pd.DataFrame:
        """The encoding of each column, and the reason for it."""
        names = pd.Index(input_names(self, None), name="column")
        return pd.DataFrame(self.readings_, names, ["encoding", "reason"])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the names of the outputs."""
        check_is_fitted(self)
        columns, names = input_names(self, input_features), []
        stems = [f"{columns[part['column']]}{part['suffix']}" for part in self.parts_]
        for stem, part in zip(stems, self.parts_, strict=True):
            names += [stem] * part["number"] + [f"{stem}_missing"] * part["flagged"]
            if part["levels"] == "one-hot":
                names += [f"{stem}_{'missing' if v is None else v}" for v in part["categories"]]
        if self.target_encoder_ is not None:
            inputs = [f"{stems[at]}_level" for at in self._targeted()]
            names += list(self.target_encoder_.get_feature_names_out(inputs)[self.target_outputs_])
        if self.hashing_encoder_ is not None:
            names += list(self.hashing_encoder_.get_feature_names_out())
        repeats = pd.Series(names, dtype=object).groupby(names).cumcount()
        return np.array(
            [f"{n}_{r + 1}" if r else n for n, r in zip(names, repeats, strict=True)], object
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _overrides(self) -> dict[int, str]:
        if not isinstance(self.overrides, Mapping | None):
            raise ValueError(f"overrides must be a dict by column; got {self.overrides!r}.")
        for column, encoding in (overrides := self.overrides or {}).items():
            check_option(f"overrides[{column!r}]", encoding, ENCODINGS)
        return {
            column_position(self, c, "overrides"): encoding for c, encoding in overrides.items()
        }

    def _vocabularies(self) -> list[Vocabulary | None]:
        return [
            None
            if part["levels"] not in ("target", "one-hot")
            else Vocabulary(part["categories"], column_label(self, part["column"]))
            for part in self.parts_
        ]

    def _targeted(self) -> list[int]:
        # Few levels and bins take part too: in interactions, and so that effects are net of them.
        return [at for at, part in enumerate(self.parts_) if part["levels"] not in (None, "hash")]

    def _hashed(self) -> list[int]:
        return [at for at, part in enumerate(self.parts_) if part["levels"] == "hash"]

    def _to_target(self, data: list[Any]) -> NDArray[np.intp]:
        return np.array([data[at].codes for at in self._targeted()]).T

    def _to_hash(self, data: list[Any]) -> pd.DataFrame:
        series = (pd.Series(data[at].cells, dtype=data[at].cells.dtype) for at in self._hashed())
        return pd.DataFrame(dict(enumerate(series)))

    def _useful_outputs(self, encoder: TargetEncoder, encoded: Floats, planner: Planner) -> Any:
        """Leave out what one-hot outputs repeat, and counts that would be noise."""
        many = np.array([self.parts_[at]["levels"] == "target" for at in self._targeted()])
        extra = np.ones(len(encoder.interactions_), bool)
        means = np.concatenate([many, extra, [many.any()] * encoder.joint]).astype(bool)
        counts = np.append(many, extra)
        for term in (many & np.isinf(encoder.smooth_)).nonzero()[0]:
            counts[term] = planner.predicts(encoded[:, term - len(counts)])
        return np.append(means.repeat(np.size(encoder.target_mean_)), counts).nonzero()[0]

    def _assemble(self, data: list[Any], encoded: Any, n_rows: int) -> Floats:
        width = len(self._derive("names", self.get_feature_names_out))
        check_dense_size(n_rows, width, "Drop or hash some columns with overrides.")
        out = np.empty((width, n_rows))
        features = iter(out)
        for part, values in zip(self.parts_, data, strict=True):
            if part["number"]:
                missing = np.isnan(values.numbers)
                next(features)[:] = np.where(missing, part["fill"], values.numbers)
                if part["flagged"]:
                    next(features)[:] = missing
            if part["levels"] == "one-hot":
                for code in range(len(part["categories"])):
                    next(features)[:] = values.codes == code
        if (encoder := self.target_encoder_) is not None:
            priors = np.atleast_1d(encoder.target_mean_)
            n_means = encoded.shape[1] - encoder.n_features_in_ - len(encoder.interactions_)
            for output in self.target_outputs_:
                feature, is_rate = (
                    encoded[:, output],
                    output < n_means and encoder.classes_ is not None,
                )
                next(features)[:] = (
                    _log_odds(feature, priors[output % len(priors)]) if is_rate else feature
                )
        if self.hashing_encoder_ is not None:
            out[-self.n_hash_features :] = self.hashing_encoder_.transform(self._to_hash(data)).T
        return out.T


def _log_odds(rates: Floats, prior: float) -> Floats:
    """Log-odds, which suit a linear model, eased near 0 and 1 since joint effects can pass them."""
    easing = max(min(prior, 1 - prior), 1e-6) ** 2 / 4
    rest = 1 - rates
    return np.log((rates + np.sqrt(rates**2 + easing)) / (rest + np.sqrt(rest**2 + easing)))
