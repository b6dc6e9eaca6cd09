"""Attributions: of one prediction, and over many."""

from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from skconcepts._core.columns import count_rows, take_rows
from skconcepts._core.validation import check_number
from skconcepts.inspection import Explanation
from skconcepts.plotting._axes import get_axes, literal, shorten

_UP, _DOWN = "#c23b3b", "#3b6fc2"
_LONGEST_LABEL = 45


class AttributionDisplay:
    """A waterfall from the baseline to one prediction, a bar for each feature.

    Whiskers are two standard errors. What a surrogate leaves over is a grey bar of its own.

    Parameters
    ----------
    explanation : Explanation
        The result of an explainer's ``explain``.
    row : int, default=0
        Which of its rows to draw.

    Attributes
    ----------
    ax_, figure_, bars_ : matplotlib objects

    Examples
    --------
    >>> import numpy as np
    >>> from skconcepts.inspection import ShapleyExplainer
    >>> from skconcepts.plotting import AttributionDisplay
    >>> explainer = ShapleyExplainer(lambda X: X @ [3, -1]).fit(np.zeros((1, 2)))
    >>> AttributionDisplay.from_estimator(explainer, [[1, 2]]).bars_.datavalues
    array([-2.,  3.])
    """

    def __init__(self, explanation: Explanation, *, row: int = 0) -> None:
        self.explanation, self.row = explanation, row

    @classmethod
    def from_estimator(
        cls, explainer: Any, X: Any, *, row: int = 0, max_features: int = 10, ax: Any = None
    ) -> Self:
        """Explain one row of X, by position, with a fitted explainer."""
        n_rows = count_rows(X)
        check_number("row", row, at_least=-n_rows, below=n_rows, integer=True)
        explanation = explainer.explain(take_rows(X, np.array([row % n_rows])))
        return cls(explanation).plot(ax, max_features=max_features)

    def plot(self, ax: Any = None, *, max_features: int = 10) -> Self:
        """Draw the largest ``max_features`` attributions, and the rest as one bar."""
        check_number("max_features", max_features, at_least=1, integer=True)
        explanation, table = self.explanation, self.explanation.row(self.row)
        baseline, prediction = explanation.baselines[self.row], explanation.predictions[self.row]
        shown, rest = table.iloc[:max_features], table["attribution"].iloc[max_features:]
        values = shown["value"] if "value" in shown else [""] * len(shown)
        bars = [
            (_describe(name, value), step, 2 * error, _UP if step > 0 else _DOWN)
            for name, value, step, error in zip(
                shown.index, values, shown["attribution"], shown["standard_error"], strict=True
            )
        ]
        if len(rest):
            bars.append((f"{len(rest):,} more", rest.sum(), 0, _UP if rest.sum() > 0 else _DOWN))
        title = f"Baseline {baseline:.4g}, prediction {prediction:.4g}"
        if explanation.fidelity is not None:
            left_over = prediction - baseline - table["attribution"].sum()
            bars.append(("unexplained", left_over, 0, "0.6"))
            title += f", fidelity {explanation.fidelity[self.row]:.2f}"
        frame = pd.DataFrame(bars[::-1], columns=["label", "step", "error", "colour"])
        steps, errors = frame["step"].to_numpy(float), frame["error"].to_numpy(float)
        ends, places = baseline + steps.cumsum(), np.arange(len(steps))

        self.ax_ = get_axes(ax, figsize=(7, 1.4 + 0.35 * len(steps)))
        self.figure_ = self.ax_.figure
        self.bars_ = self.ax_.barh(places, steps, 0.7, ends - steps, color=list(frame["colour"]))
        self.ax_.hlines(places, ends - errors, ends + errors, color="0.1", linewidth=1)
        rights = np.maximum(ends + errors, ends - steps)
        for place, step, right in zip(places, steps, rights, strict=True):
            offset = {"xytext": (4, 0), "textcoords": "offset points"}
            self.ax_.annotate(f"{step:+.3g}", (right, place), va="center", size=8, **offset)
        self.ax_.axvline(baseline, color="0.5", linestyle=":", zorder=0)
        self.ax_.axvline(prediction, color="0.5", linestyle="--", zorder=0)
        self.ax_.set_yticks(places, [literal(label) for label in frame["label"]])
        self.ax_.use_sticky_edges = False
        self.ax_.margins(x=0.18)
        target = None if explanation.targets is None else explanation.targets[self.row]
        self.ax_.set_xlabel("Output" if target is None else literal(f"Output for {target}"))
        self.ax_.set_title(title, size=10)
        return self


class AttributionSummaryDisplay:
    """The most important features over many rows: a bar for the mean size, a dot for each row.

    The dots of a numeric column run from blue for its low values to red for its high ones.

    Parameters
    ----------
    explanation : Explanation
        The result of an explainer's ``explain``.

    Attributes
    ----------
    ax_, figure_, bars_, points_ : matplotlib objects

    Examples
    --------
    >>> import numpy as np
    >>> from skconcepts.inspection import ShapleyExplainer
    >>> from skconcepts.plotting import AttributionSummaryDisplay
    >>> X = np.array([[1, 1], [-1, -1]])
    >>> explainer = ShapleyExplainer(lambda X: X @ [1, -3]).fit(X)
    >>> AttributionSummaryDisplay.from_estimator(explainer, X).bars_.datavalues
    array([3., 1.])
    """

    def __init__(self, explanation: Explanation) -> None:
        self.explanation = explanation

    @classmethod
    def from_estimator(
        cls, explainer: Any, X: Any, *, max_features: int = 12, ax: Any = None
    ) -> Self:
        """Explain every row of X with a fitted explainer. A few hundred rows are enough."""
        return cls(explainer.explain(X)).plot(ax, max_features=max_features)

    def plot(self, ax: Any = None, *, max_features: int = 12) -> Self:
        """Draw the ``max_features`` most important features."""
        check_number("max_features", max_features, at_least=1, integer=True)
        explanation = self.explanation
        importance = np.ravel(abs(explanation.values).sum(axis=0)) / len(explanation)
        shown = np.argsort(-importance, kind="stable")[:max_features]
        table = explanation.values[:, shown]
        if sparse.issparse(table):  # a word has a dot only where it occurs
            table = table.tocoo()
            rows, places, values = table.row, table.col, table.data
        else:
            (rows, places), values = np.indices(table.shape).reshape(2, -1), table.ravel()
        shades = np.full((len(explanation), len(shown)), np.nan)
        for place in (shown < explanation.data.shape[1]).nonzero()[0]:
            column = explanation.data.iloc[:, shown[place]].infer_objects()
            if column.dtype.kind in "biuf":
                ranks = column.astype(float).rank()
                shades[:, place] = (ranks - ranks.min()) / (ranks.max() - ranks.min())
        shades = shades[rows, places]
        heights = places + np.random.default_rng(0).uniform(-0.25, 0.25, len(places))

        self.ax_ = get_axes(ax, figsize=(7, 1.4 + 0.35 * len(shown)))
        self.figure_ = self.ax_.figure
        self.bars_ = self.ax_.barh(np.arange(len(shown)), importance[shown], color="0.85")
        plain = np.isnan(shades)
        self.ax_.scatter(values[plain], heights[plain], 9, "0.35", alpha=0.6, linewidths=0)
        self.points_ = self.ax_.scatter(
            values[~plain], heights[~plain], 9, shades[~plain], cmap="coolwarm", vmin=0, vmax=1
        )
        if not plain.all():
            bar = self.figure_.colorbar(self.points_, ax=self.ax_, label="Value", aspect=40)
            bar.set_ticks([0, 1], labels=["low", "high"])
        self.ax_.axvline(0, color="0.5", linewidth=0.8, zorder=0)
        names = [literal(_describe(name, "")) for name in explanation.feature_names[shown]]
        self.ax_.set_yticks(np.arange(len(shown)), names)
        self.ax_.use_sticky_edges = False
        self.ax_.yaxis.set_inverted(True)
        self.ax_.set_xlabel("Attribution (bars: mean absolute value)")
        return self


def _describe(name: Any, value: Any) -> str:
    if pd.isna(value) is True:
        value = "missing"
    elif isinstance(value, Real) and not isinstance(value, int | np.integer):
        value = f"{float(value):.6g}"
    return shorten(f"{name} = {value}" if str(value) else str(name), _LONGEST_LABEL)
