"""Counts become a tree of n-grams, and then a model that backs off along it.

A node is an n-gram. Its *parent* is the n-gram less its last symbol (the context), and its *suffix*
is the n-gram less its first. Node 0 is the empty context, node 1 the start of a sequence, and node
``code + SHIFT`` a single symbol. Longer n-grams follow in sorted order, so the children of a node
are adjacent and sorted by symbol.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import Floats
from skconcepts._core.levels import Codes
from skconcepts.sequence._counts import SHIFT, START, Counts, rank_keys
from skconcepts.sequence._input import GAP

ROOT, START_NODE = 0, START + SHIFT


class Trie(NamedTuple):
    """Arrays with an entry for each node, and the nodes of each length from 1 up."""

    symbol: Codes
    parent: Codes
    suffix: Codes
    weight: Floats
    levels: list[slice]

    def totals(self, level: slice, values: Floats) -> NDArray[Any]:
        """Sum the values of a level's nodes by parent."""
        return np.bincount(self.parent[level], values, level.start)


class BackoffModel(NamedTuple):
    """``P(w | h) = own[hw] + backoff[h] * P(w | suffix[h])``, where an absent ``hw`` owns 0."""

    symbol: Codes
    parent: Codes
    suffix: Codes
    # The children of a node are ``first_child[node]`` up to ``first_child[node + 1]``.
    first_child: Codes
    # The longest suffix of a node that has children: all of it that bears on what follows.
    context: Codes
    own: Floats
    backoff: Floats
    probability: Floats
    log_backoff: Floats
    log_probability: Floats

    @property
    def n_symbols(self) -> int:
        return int(self.first_child[ROOT + 1]) - SHIFT


def build_trie(counts: Counts, n_symbols: int) -> Trie:
    """Find every n-gram that ends a counted one."""
    ngrams, weights = counts
    n_nodes = n_symbols + SHIFT
    nodes = ngrams[:, -1].astype(np.intp) + SHIFT
    symbol = np.arange(n_nodes) - SHIFT
    count: NDArray[Any] = np.bincount(nodes, weights, n_nodes)
    parent = suffix = shorter_keys = np.zeros(n_nodes, np.intp)
    levels = [slice(SHIFT, n_nodes)]
    for length in range(2, ngrams.shape[1] + 1):
        if not (long_enough := ngrams[:, -length] != GAP).all():
            kept = long_enough.nonzero()[0]
            ngrams, weights, nodes = ngrams.take(kept, axis=0), weights[kept], nodes[kept]
        keys = (ngrams[:, -length].astype(np.intp) + SHIFT) * n_nodes + nodes
        if length < ngrams.shape[1]:
            keys, nodes = rank_keys(keys)
            level_count: NDArray[Any] = np.bincount(nodes, weights, len(keys))
            nodes += n_nodes
        else:  # whole rows are sorted and distinct already
            level_count = weights
        oldest = keys // n_nodes
        shorter = keys - oldest * n_nodes
        contexts = oldest
        if length > 2:
            below = levels[-1].start
            contexts = below + shorter_keys.searchsorted(oldest * below + parent[shorter])
        symbol, count = np.append(symbol, symbol[shorter]), np.append(count, level_count)
        parent, suffix = np.append(parent, contexts), np.append(suffix, shorter)
        levels.append(slice(n_nodes, len(symbol)))
        n_nodes, shorter_keys = len(symbol), keys
    return Trie(symbol, parent, suffix, count, levels)


def build_model(trie: Trie, own: Floats, backoff: Floats) -> BackoffModel:
    """Complete a model from its shares. Single symbols own all of their probability."""
    n_children = np.bincount(trie.parent[SHIFT:], minlength=len(own))
    first_child = np.append(0, n_children.cumsum()) + SHIFT
    probability, context = own.copy(), np.where(n_children > 0, np.arange(len(own)), ROOT)
    for level in trie.levels[1:]:
        shorter = trie.suffix[level]
        probability[level] += backoff[trie.parent[level]] * probability[shorter]
        context[level] = np.maximum(context[level], context[shorter])
    with np.errstate(divide="ignore"):
        logs = np.log(backoff), np.log(probability)
    return BackoffModel(*trie[:3], first_child, context, own, backoff, probability, *logs)
