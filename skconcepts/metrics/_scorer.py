"""The base of the scorers."""

from typing import Any, ClassVar, Self

from sklearn.utils import Tags
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.validation import validate_data

from skconcepts._core.base import Estimator
from skconcepts._core.wrapping import routing_enabled


class Scorer(Estimator):
    """Callable as ``scorer(estimator, X, y)``, with greater results better."""

    # What ``__call__`` takes by routing. It is all requested unless the user says otherwise.
    _metadata: ClassVar[tuple[str, ...]] = ("sample_weight",)

    def __call__(self, estimator: Any, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Score a fitted estimator on X and y."""
        self._check_parameters()
        return self._evaluate(estimator, X, y, sample_weight)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters and a table. A scorer learns nothing, and works without this."""
        self._check_parameters()
        validate_data(self, X, accept_sparse=True, dtype=None, ensure_all_finite=False)
        return self

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Decline routed metadata (False), or take it under another name (a string)."""
        if not routing_enabled():
            raise RuntimeError("Call sklearn.set_config(enable_metadata_routing=True) first.")
        routing = self.get_metadata_routing()
        for name, alias in requests.items():
            if name not in self._metadata:
                raise TypeError(f"{type(self).__name__} takes {self._metadata}, not {name!r}.")
            routing.score.add_request(param=name, alias=alias)
        self._requests: dict[str, Any] = getattr(self, "_requests", {}) | requests
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Describe the metadata that this scorer takes."""
        routing = MetadataRequest(owner=type(self).__name__)
        for name, alias in (self._default_requests() | getattr(self, "_requests", {})).items():
            routing.score.add_request(param=name, alias=alias)
        return routing

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        if hasattr(self, "_requests"):
            twin._requests = dict(self._requests)
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # X is only handed on, to the estimator that is scored.
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.requires_fit = False
        return tags

    def _accept_sample_weight(self) -> bool:
        # A multimetric search asks this when routing is off.
        return True

    def _default_requests(self) -> dict[str, Any]:
        return dict.fromkeys(self._metadata, True)

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def _evaluate(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
        raise NotImplementedError


def unwrap(estimator: Any) -> tuple[list[Any], Any]:
    """Return the transformers of any Pipelines and searches, and the model that they end in.

    They pass on scikit-learn's methods only, and would hide one such as ``count_tokens``.
    """
    transformers: list[Any] = []
    while True:
        if hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        elif hasattr(estimator, "named_steps"):
            *earlier, (_, estimator) = estimator.steps
            transformers += [step for _, step in earlier if hasattr(step, "transform")]
        else:
            return transformers, estimator


def final_model(estimator: Any, X: Any) -> tuple[Any, Any]:
    """Return the model inside any Pipelines and searches, and X as it reaches that model."""
    transformers, model = unwrap(estimator)
    for step in transformers:
        X = step.transform(X)
    return model, X
