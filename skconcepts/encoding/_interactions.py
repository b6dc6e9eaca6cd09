"""Combinations of columns, encoded as columns of their own."""

from collections.abc import Iterable
from itertools import combinations
from math import prod
from typing import Any

import numpy as np

from skconcepts._core.levels import Codes
from skconcepts._core.tables import column_position
from skconcepts.encoding._trial import Trial

Term = tuple[int, ...]

_MAX_COLUMNS = 12  # so at most 66 pairs are tried
_MAX_PAIRS = 16
_MAX_TRIPLES_TRIED = 64
_MAX_TRIPLES = 8


def read_interactions(estimator: Any, interactions: Any) -> list[Term]:
    """Turn the user's tuples of names or positions into tuples of positions."""
    if isinstance(interactions, str) or not isinstance(interactions, Iterable):
        interactions = [interactions]
    terms = []
    for names in interactions:
        if not isinstance(names, tuple | list) or len(set(names)) < max(len(names), 2):
            raise ValueError(
                "interactions must be None, 'auto' or a list of tuples of two or more different "
                f"columns, such as [('user', 'genre')]; got {names!r}."
            )
        terms.append(tuple(column_position(estimator, name, "interactions") for name in names))
    return list({frozenset(term): term for term in terms}.values())


def combine(term: Term, codes: list[Codes] | dict[int, Codes], sizes: list[int]) -> Codes:
    """Give each combination of levels its own integer. A code of -1, unseen, is a level too."""
    if not _fits(term, sizes):
        raise ValueError(f"interactions: columns {term} have more than 2**63 combinations.")
    keys = codes[term[0]] + 1
    for column in term[1:]:
        keys *= sizes[column] + 1
        keys += codes[column]
        keys += 1
    return keys


def separate(term: Term, keys: Codes, sizes: list[int]) -> dict[int, Codes]:
    """Undo ``combine``: return the codes of each of the term's columns."""
    shifted = np.unravel_index(keys, [sizes[column] + 1 for column in term])
    return {column: codes - 1 for column, codes in zip(term, shifted, strict=True)}


def choose_interactions(trial: Trial, codes: list[Codes], sizes: list[int]) -> list[Term]:
    """Pick pairs of the most useful columns, then triples that extend them, by out-of-fold gain."""
    codes = [column[trial.rows] for column in codes]
    pool = [column for column, size in enumerate(sizes) if size > 1]
    if len(pool) > _MAX_COLUMNS:
        gains = {column: trial.gains([], [trial.encode(codes[column])])[0] for column in pool}
        # Between columns of no use alone, few levels make a combination likelier to repeat.
        pool = sorted(sorted(pool, key=lambda c: (-gains[c], sizes[c]))[:_MAX_COLUMNS])
    if len(pool) < 2:
        return []
    known = [trial.encode(codes[column]) for column in pool]
    # Or a pair would gain merely by undoing the confounding of two separate means.
    known.append(trial.encode_additively([codes[column] for column in pool]))

    def pick(terms: list[Term], limit: int) -> list[Term]:
        terms = [term for term in terms if _fits(term, sizes)]
        candidates = [trial.encode(combine(term, codes, sizes)) for term in terms]
        chosen = trial.choose(known, candidates, limit)
        known.extend(candidates[at] for at in chosen)
        return [terms[at] for at in chosen]

    pairs = pick(list(combinations(pool, 2)), _MAX_PAIRS)
    extended = (tuple(sorted((*pair, c))) for pair in pairs for c in pool if c not in pair)
    return pairs + pick(list(dict.fromkeys(extended))[:_MAX_TRIPLES_TRIED], _MAX_TRIPLES)


def _fits(term: Term, sizes: list[int]) -> bool:
    return prod(sizes[column] + 1 for column in term) < 2**63
