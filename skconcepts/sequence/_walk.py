"""Sequences are run through a back-off model: likelihoods, and what comes next."""

from typing import Any, NamedTuple

import numpy as np

from skconcepts._core.columns import Floats
from skconcepts._core.jit import kernel
from skconcepts._core.levels import Codes
from skconcepts._core.ragged import Ragged
from skconcepts._core.validation import check_dense_size
from skconcepts.sequence._counts import SHIFT
from skconcepts.sequence._input import GAP, UNSEEN, count_flagged
from skconcepts.sequence._trie import ROOT, START_NODE, BackoffModel


class Walk(NamedTuple):
    """What a pass finds if it forgets the context at each gap and unseen symbol."""

    # For each sequence.
    log_likelihood: Floats
    last_context: Codes
    has_gap: Any
    # For each token, if asked for: the longest known n-gram that ends there, and its likelihood.
    nodes: Codes
    token_log_likelihood: Floats


def walk(model: BackoffModel, sequences: Ragged, *, stride: int = 0, tokens: bool = False) -> Walk:
    """Follow each sequence. With a ``stride``, code c at step t is symbol ``t * stride + c``."""
    n_rows, n_tokens = sequences.n_rows, len(sequences.values) if tokens else 0
    found = Walk(
        np.empty(n_rows),
        np.empty(n_rows, np.intp),
        np.zeros(n_rows, bool),
        np.zeros(n_tokens, np.intp),
        np.zeros(n_tokens),
    )
    _walk(*_links(model), model.context, model.log_probability, *sequences, stride, *found)
    return found


def log_likelihood(model: BackoffModel, sequences: Ragged, stride: int = 0) -> Floats:
    """Return each sequence's log-likelihood, summed over all that its gaps could hide."""
    found = walk(model, sequences, stride=stride)
    if len(rows := found.has_gap.nonzero()[0]):
        starts = np.full(len(rows), START_NODE)
        found.log_likelihood[rows] = _marginalise(model, starts, sequences.take(rows), 0, stride)[0]
    return found.log_likelihood


def novelty_log_likelihood(sequences: Ragged, unseen_probability: float) -> Floats:
    """Return the log-likelihood of which tokens are new symbols, and which are known ones."""
    n_known, total = sequences.lengths, np.zeros(sequences.n_rows)
    if sequences.values.min(initial=0) < 0:
        n_known = n_known - count_flagged(sequences.values < 0, sequences.offsets)
        n_unseen = count_flagged(sequences.values == UNSEEN, sequences.offsets)
        log_unseen = np.log(unseen_probability) if unseen_probability else -np.inf
        np.multiply(n_unseen, log_unseen, out=total, where=n_unseen > 0)
    return total + n_known * np.log1p(-unseen_probability)


def forecast(model: BackoffModel, sequences: Ragged, n_steps: int) -> Floats:
    """Return the distribution of each of the next symbols, as (sequence, step, symbol)."""
    check_dense_size(
        sequences.n_rows * n_steps, model.n_symbols, "Pass fewer rows at a time, or use predict."
    )
    found = walk(model, sequences)
    contexts, groups = np.unique(found.last_context, return_inverse=True)
    nothing = Ragged(sequences.values[:0], np.zeros(len(contexts) + 1, np.intp))
    result = _marginalise(model, contexts, nothing, n_steps)[1].take(groups, axis=0)
    if len(rows := found.has_gap.nonzero()[0]):
        starts = np.full(len(rows), START_NODE)
        result[rows] = _marginalise(model, starts, sequences.take(rows), n_steps)[1]
    return result


def likeliest_symbols(model: BackoffModel, n_candidates: int) -> Codes:
    """Return the likeliest symbol after each node, among the first ``n_candidates``."""
    best, highest = np.zeros(len(model.symbol), np.intp), np.zeros(len(model.symbol))
    _likeliest(*_links(model)[:3], model.backoff, model.probability, n_candidates, best, highest)
    return best


def predict_next(model: BackoffModel, sequences: Ragged, best: Codes, n_candidates: int) -> Codes:
    """Return each sequence's likeliest next symbol, given the result of ``likeliest_symbols``."""
    found = walk(model, sequences)
    symbols, rows = best[found.last_context], found.has_gap.nonzero()[0]
    batch = max(2**22 // model.n_symbols, 1)
    for begin in range(0, len(rows), batch):
        part = rows[begin : begin + batch]
        symbols[part] = forecast(model, sequences.take(part), 1)[:, 0, :n_candidates].argmax(axis=1)
    return symbols


def _links(model: BackoffModel) -> tuple[Codes, Codes, Codes, Floats]:
    return model.first_child, model.symbol, model.suffix, model.log_backoff


def _marginalise(
    model: BackoffModel, starts: Codes, sequences: Ragged, n_steps: int, stride: int = 0
) -> tuple[Floats, Floats]:
    totals, ahead = np.zeros(len(starts)), np.zeros((len(starts), n_steps, model.n_symbols))
    n_nodes = len(model.symbol)
    scratch = np.zeros((2, n_nodes)), np.empty((2, n_nodes), np.intp), np.zeros((2, n_nodes), bool)
    shares = model.context, model.backoff, model.probability
    _follow_beliefs(*_links(model), *shares, starts, *sequences, stride, *scratch, totals, ahead)
    return totals, ahead


@kernel
def find(
    first_child: Codes, symbol: Codes, suffix: Codes, log_backoff: Floats, node: int, code: int
) -> tuple[int, float]:
    """Return the longest n-gram of a context and a symbol, and the log of what backing off cost."""
    cost = 0.0
    while node != ROOT:
        low, size = first_child[node], first_child[node + 1] - first_child[node]
        if code < size and symbol[low + code] == code:  # a context that has seen every symbol
            return low + code, cost
        while size > 1:
            half = size >> 1
            low += half if symbol[low + half] <= code else 0
            size -= half
        if size and symbol[low] == code:
            return low, cost
        cost += log_backoff[node]
        node = suffix[node]
    return code + SHIFT, cost


@kernel
def _walk(
    first_child: Codes,
    symbol: Codes,
    suffix: Codes,
    log_backoff: Floats,
    context: Codes,
    log_probability: Floats,
    codes: Codes,
    offsets: Codes,
    stride: int,
    totals: Floats,
    last_context: Codes,
    has_gap: Any,
    nodes: Codes,
    token_totals: Floats,
) -> None:
    for row in range(len(totals)):
        node, total = context[START_NODE], 0.0
        for t in range(offsets[row], offsets[row + 1]):
            if codes[t] < 0:
                node = ROOT
                has_gap[row] |= codes[t] == GAP
                continue
            code = codes[t] + (t - offsets[row]) * stride
            ngram, cost = find(first_child, symbol, suffix, log_backoff, node, code)
            cost += log_probability[ngram]
            node, total = context[ngram], total + cost
            if len(nodes):
                nodes[t], token_totals[t] = ngram, cost
        totals[row], last_context[row] = total, node


@kernel
def _follow_beliefs(
    first_child: Codes,
    symbol: Codes,
    suffix: Codes,
    log_backoff: Floats,
    context: Codes,
    backoff: Floats,
    probability: Floats,
    starts: Codes,
    codes: Codes,
    offsets: Codes,
    stride: int,
    mass: Floats,
    held: Codes,
    is_held: Any,
    totals: Floats,
    ahead: Floats,
) -> None:
    """The forward algorithm over contexts. A step into the future is a gap.

    ``held[now, :n_held]`` lists the contexts that have any ``mass[now]``.
    """
    for row in range(len(totals)):
        now, n_held, length = 0, 1, offsets[row + 1] - offsets[row]
        held[0, 0], mass[0, starts[row]], is_held[0, starts[row]] = starts[row], 1.0, True
        for t in range(length + ahead.shape[1]):
            code = codes[offsets[row] + t] if t < length else GAP
            then, n_next, total = 1 - now, 0, 0.0
            # A context hands mass to its suffix, which joins the queue again if it has left it.
            head, n_waiting = 0, n_held
            while n_waiting:
                node = held[now, head]
                head, n_waiting = (head + 1) % held.shape[1], n_waiting - 1
                weight = max(mass[now, node], 0.0)
                mass[now, node], is_held[now, node] = 0.0, False
                low, high, passed = 0, 1, 0.0
                if code >= 0:
                    low, cost = find(
                        first_child, symbol, suffix, log_backoff, node, code + t * stride
                    )
                    high, weight = low + 1, weight * np.exp(cost)
                elif code == GAP:
                    low, high = first_child[node], first_child[node + 1]
                    passed = weight * backoff[node]
                    if node == ROOT and stride:
                        low, high = low + t * stride, low + (t + 1) * stride
                for ngram in range(low, high):
                    # What the suffix will give to this symbol belongs to the longer n-gram.
                    for side in range(2 if passed > 0 else 1):
                        source = suffix[ngram] if side else ngram
                        share = (-passed if side else weight) * (
                            1.0 if code == UNSEEN else probability[source]
                        )
                        target = context[source]
                        mass[then, target] += share
                        total += share
                        if t >= length:
                            ahead[row, t - length, symbol[ngram]] += share
                        if not is_held[then, target]:
                            held[then, n_next], is_held[then, target] = target, True
                            n_next += 1
                if passed > 0:
                    shorter = suffix[node]
                    mass[now, shorter] += passed
                    if not is_held[now, shorter]:
                        held[now, (head + n_waiting) % held.shape[1]] = shorter
                        is_held[now, shorter] = True
                        n_waiting += 1
            totals[row] += np.log(total)
            for i in range(n_next):
                node = held[then, i]
                # After an impossible step, go on from what it could have led to.
                mass[then, node] = mass[then, node] / total if total > 0 else 1 / n_next
            now, n_held = then, n_next
        for i in range(n_held):
            mass[now, held[now, i]], is_held[now, held[now, i]] = 0.0, False


@kernel
def _likeliest(
    first_child: Codes,
    symbol: Codes,
    suffix: Codes,
    backoff: Floats,
    probability: Floats,
    n_candidates: int,
    best: Codes,
    highest: Floats,
) -> None:
    for node in range(len(best)):
        winner, top = best[suffix[node]], backoff[node] * highest[suffix[node]]
        for ngram in range(first_child[node], first_child[node + 1]):
            tied = probability[ngram] == top and symbol[ngram] < winner
            if symbol[ngram] < n_candidates and (probability[ngram] > top or tied):
                winner, top = symbol[ngram], probability[ngram]
        best[node], highest[node] = winner, top
