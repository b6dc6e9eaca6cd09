"""Plots, as Display classes in scikit-learn's style. Drawing one needs the ``plot`` extra."""

__all__: list[str] = []
