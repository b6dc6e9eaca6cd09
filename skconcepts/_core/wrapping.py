"""Handing weights and other fit parameters to a wrapped estimator, with routing off or on."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from skconcepts._core.columns import count_rows, take_rows


def routing_enabled() -> bool:
    return get_config()["enable_metadata_routing"]


def final_step(estimator: Any) -> tuple[str, Any]:
    """Return the prefix of the final step's parameters, and the step, through any Pipelines."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def clone_for_weights(estimator: Any) -> Any:
    """Clone, and with routing on settle each request for weights that the user left open.

    The final step asks for them and earlier steps do not, as with routing off.
    """
    estimator = clone(estimator)
    if routing_enabled():
        in_final = {id(part) for part in _parts(final_step(estimator)[1])}
        for part in _parts(estimator):
            if _weight_request(part) is None:
                part.set_fit_request(sample_weight=id(part) in in_final)
            if id(part) in in_final and _weight_request(part, "score") is None:
                part.set_score_request(sample_weight=True)  # for a search to score with them
    return estimator


def weight_parameter(estimator: Any) -> str | None:
    """Name the fit parameter by which weights reach the final step, or None if none does."""
    prefix, final = final_step(estimator)
    if routing_enabled():
        request = _weight_request(final)
        name = request if isinstance(request, str) else "sample_weight"
        return name if get_routing_for_object(final).consumes("fit", [name]) else None
    if has_fit_parameter(final, "sample_weight"):
        return f"{prefix}sample_weight"
    if not (has_fit_parameter(final, "params") or has_fit_parameter(final, "fit_params")):
        return None
    # An ensemble hands the keywords of its ``fit`` to its members; a search, to what it tunes.
    if hasattr(final, "estimators"):
        return f"{prefix}sample_weight"
    inner = weight_parameter(final.estimator) if hasattr(final, "estimator") else None
    return inner and prefix + inner


def take_row_params(
    params: Mapping[str, Any], n_rows: int, rows: NDArray[np.intp]
) -> dict[str, Any]:
    """Select rows of the parameters that have an entry for each, but not of a validation set."""
    return {
        name: take_rows(value, rows) if _is_row_aligned(name, value, n_rows) else value
        for name, value in params.items()
    }


def _is_row_aligned(name: str, value: Any, n_rows: int) -> bool:
    has_rows = isinstance(value, list | tuple | range) or len(getattr(value, "shape", ())) > 0
    return has_rows and not name.endswith("_val") and count_rows(value) == n_rows


def _parts(estimator: Any) -> list[Any]:
    parts = [estimator, *estimator.get_params().values()]
    return [part for part in parts if hasattr(part, "fit") and not isinstance(part, type)]


def _weight_request(estimator: Any, method: str = "fit") -> bool | str | None:
    """Return the estimator's own request for weights: None if open, False if it can have none."""
    own = getattr(get_routing_for_object(estimator), method, None)
    return False if own is None else own.requests.get("sample_weight", False)
