"""Tagged spans, highlighted in their text."""

from html import escape
from itertools import groupby
from operator import itemgetter
from typing import Any, Self

import numpy as np
import pandas as pd

from skconcepts._core.validation import check_number

_MARK = "color:#111;padding:.15em .35em;border-radius:.3em;box-decoration-break:clone"
_LABEL = "font-size:.7em;font-weight:bold;margin-left:.4em"
# Steps of the golden angle keep any number of hues apart.
_HUE_STEP = 137.5


class EntityDisplay:
    """Text with its entities or chunks highlighted, as HTML that a notebook shows.

    Words and labels are escaped, so they never act as markup. It needs no extra.

    Parameters
    ----------
    spans : DataFrame
        A result of ``skconcepts.text.extract_spans`` with ``keep_outside=True``.
    max_rows : int or None, default=50
        How many rows to show. A note counts the rest.

    Examples
    --------
    >>> from skconcepts.plotting import EntityDisplay
    >>> display = EntityDisplay.from_predictions([["<b>", "Ada", "wrote"]], [["O", "B-PER", "O"]])
    >>> display
    <b> [Ada PER] wrote
    >>> "&lt;b&gt;" in display.to_html()
    True
    """

    def __init__(self, spans: pd.DataFrame, *, max_rows: int | None = 50) -> None:
        check_number("max_rows", max_rows, at_least=1, integer=True, also=[None])
        self.spans, self.max_rows = spans, max_rows

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, *, max_rows: int | None = 50) -> Self:
        """Tag X with a fitted ``SequenceTagger``, or a Pipeline that ends in one."""
        tagged = np.asarray(estimator.transform(X), object)
        if tagged.ndim != 2 or tagged.shape[1] < 2:
            raise TypeError(
                "estimator must be a SequenceTagger, or a Pipeline that ends in one; got "
                f"{estimator!r:.60}."
            )
        return cls.from_predictions(tagged[:, 0], tagged[:, -1], max_rows=max_rows)

    @classmethod
    def from_predictions(cls, X: Any, y: Any, *, max_rows: int | None = 50) -> Self:
        """Show lists of tokens with their tags, true or predicted."""
        from skconcepts.text import extract_spans

        return cls(extract_spans(X, y, keep_outside=True), max_rows=max_rows)

    def to_html(self) -> str:
        """Return an HTML fragment, with a paragraph for each row."""
        labels = sorted(self.spans["label"].dropna().unique())
        hues = {label: (200 + _HUE_STEP * place) % 360 for place, label in enumerate(labels)}

        def mark(text: str, label: Any) -> str:
            if label not in hues:
                return escape(text)
            return (
                f'<mark style="background:hsl({hues[label]:.0f},75%,85%);{_MARK}">{escape(text)}'
                f'<span style="{_LABEL}">{escape(label)}</span></mark>'
            )

        paragraphs = "".join(f'<p dir="auto">{line}</p>\n' for line in self._lines(mark))
        # Jupyter's MathJax, versions 2 and 3, would typeset the text between two dollars.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore" style="line-height:2">\n{paragraphs}</div>'
        )

    def _repr_html_(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        def mark(text: str, label: Any) -> str:
            return text if pd.isna(label) else f"[{f'{text} {label}'.rstrip()}]"

        return "\n".join(self._lines(mark))

    def _lines(self, mark: Any) -> list[str]:
        rows = self.spans["row"].unique()
        shown = self.spans[self.spans["row"].isin(rows[: self.max_rows])]
        pieces = zip(shown["row"], shown["text"], shown["label"], strict=True)
        lines = [
            " ".join(mark(text, label) for _, text, label in row)
            for _, row in groupby(pieces, itemgetter(0))
        ]
        return lines + [f"... and {len(rows) - len(lines):,} more"] * (len(rows) > len(lines))
