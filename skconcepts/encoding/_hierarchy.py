"""The ancestors of a level, from the forms that ``HashingEncoder(hierarchy=...)`` takes."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from skconcepts._core.levels import as_level
from skconcepts._core.tables import column_position

COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)

# Maps each level to its parents, or computes all of a level's ancestors.
Hierarchy = dict[Hashable, list[Hashable]] | Callable[[Any], Any] | None


def hierarchy_of_each_column(encoder: Any, hierarchy: Any) -> list[Hierarchy]:
    """Resolve one hierarchy for all columns, or a dict of them by column name or position."""
    by_column = isinstance(hierarchy, Mapping) and any(map(_is_hierarchy, hierarchy.values()))
    if not by_column:
        return [_prepare(hierarchy)] * encoder.n_features_in_
    resolved: list[Hierarchy] = [None] * encoder.n_features_in_
    for column, own in hierarchy.items():
        resolved[column_position(encoder, column, "hierarchy")] = _prepare(own)
    return resolved


def lineage(hierarchy: Hierarchy, level: Hashable) -> list[Hashable]:
    """Return the level and each of its ancestors, once."""
    if level is None or hierarchy is None:
        return [level]
    if not isinstance(hierarchy, dict):
        return list(dict.fromkeys([level, *_as_parents(hierarchy(level))]))
    family = [level]
    for member in family:  # grows while it is walked; no repeats, so a cycle ends
        family.extend(parent for parent in hierarchy.get(member, ()) if parent not in family)
    return family


def _is_hierarchy(value: Any) -> bool:
    return hasattr(value, "items") or callable(value)


def _prepare(hierarchy: Any) -> Hierarchy:
    if hierarchy is None or callable(hierarchy):
        return hierarchy
    if not hasattr(hierarchy, "items"):
        raise ValueError(
            "hierarchy must be a dict from a level to its parent or ancestors, a function that "
            f"gives them, or a dict of these by column; got {hierarchy!r:.60}."
        )
    return {as_level(level): _as_parents(parents) for level, parents in hierarchy.items()}


def _as_parents(parents: Any) -> list[Hashable]:
    levels = map(as_level, parents if isinstance(parents, COLLECTIONS) else [parents])
    return [level for level in levels if level is not None]
