"""What every display shares: its axes, and users' text shown as it is."""

from typing import Any

from skconcepts._core.extras import import_extra


def get_axes(ax: Any = None, **figure_options: Any) -> Any:
    """Return ``ax``, or the axes of a new figure, which takes options such as ``figsize``."""
    if ax is not None:
        return ax
    pyplot = import_extra("matplotlib.pyplot", "plot")
    return pyplot.subplots(layout="constrained", **figure_options)[1]


def literal(value: Any) -> str:
    """Return a user's value as a label, title or tick that matplotlib draws as it is."""
    # Dollars would start a formula. A legend drops labels that start with an underscore, so a
    # zero-width space goes first.
    text = str(value).replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{text}" if text.startswith("_") else text


def legend_entry(name: Any) -> str | None:
    """Return the label of a curve that the user may have named."""
    return None if name is None else literal(name)


def shorten(text: str, length: int) -> str:
    """Cut a text to at most so many characters, and mark the cut."""
    return text if len(text) <= length else f"{text[: length - 1]}…"
