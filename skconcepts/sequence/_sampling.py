"""Drawing sequences from a back-off model, in constant time a step, by Walker's alias method."""

from typing import Any, NamedTuple

import numpy as np

from skconcepts._core.columns import Floats
from skconcepts._core.jit import kernel
from skconcepts._core.levels import Codes
from skconcepts.sequence._counts import SHIFT
from skconcepts.sequence._input import GAP
from skconcepts.sequence._trie import BackoffModel
from skconcepts.sequence._walk import find

_BACK_OFF = -1
# A draw chooses a slot, and a place within it to this many bits. A double has 22 more.
_PLACE_BITS, _SPARE_BITS = 31, 22


class AliasTable(NamedTuple):
    """Each context has a slot for each child and one for backing off, all equally likely.

    A slot gives its first outcome at places below its ``threshold``, or else its second. An
    outcome is a symbol (or ``_BACK_OFF``), the context after it, and that context's first slot
    and number of slots, so that a step reads one place in memory.
    """

    threshold: Codes
    outcomes: Any
    first_slot: Codes


def build_alias_table(model: BackoffModel) -> AliasTable:
    """Lay out the model's shares for drawing."""
    n_children = np.diff(model.first_child)
    n_slots = n_children + (n_children > 0)
    first_slot = np.append(0, n_slots.cumsum())
    contexts, ngrams = n_children.nonzero()[0], np.arange(SHIFT, len(n_children))
    parents = model.parent[SHIFT:]
    slots = first_slot[parents] + ngrams - model.first_child[parents]
    last_slots = first_slot[contexts + 1] - 1
    shares, outcomes = np.empty(first_slot[-1]), np.empty((first_slot[-1], 4), np.int32)
    shares[slots], shares[last_slots] = model.own[SHIFT:], model.backoff[contexts]
    outcomes[slots, 0], outcomes[last_slots, 0] = model.symbol[SHIFT:], _BACK_OFF
    outcomes[slots, 1] = model.context[SHIFT:]
    outcomes[last_slots, 1] = model.context[model.suffix[contexts]]
    outcomes[:, 2], outcomes[:, 3] = first_slot[outcomes[:, 1]], n_slots[outcomes[:, 1]]
    alias = np.arange(len(shares))
    _pair_slots(first_slot, shares, alias, np.empty(n_slots.max(), np.intp))
    threshold = (shares * 2.0**_PLACE_BITS).round().astype(np.intp)
    return AliasTable(threshold, np.stack([outcomes, outcomes[alias]], axis=1), first_slot)


def draw(
    model: BackoffModel,
    table: AliasTable,
    contexts: Codes,
    out: Codes,
    rng: np.random.Generator,
    *,
    stop: int = GAP,
    skip: int = GAP,
) -> None:
    """Fill each row of ``out`` with what follows a context, up to and including ``stop``.

    The symbol ``skip`` is drawn again.
    """
    links = model.first_child, model.symbol, model.suffix, model.log_backoff, model.context
    _draw(*links, *table, contexts, stop, skip, rng, out)


@kernel
def _pair_slots(first_slot: Codes, shares: Floats, alias: Codes, stacks: Codes) -> None:
    """Turn shares into thresholds. Small slots stack up from the left, large from the right."""
    for node in range(len(first_slot) - 1):
        begin, size = first_slot[node], first_slot[node + 1] - first_slot[node]
        n_small, large, biggest = 0, size, begin
        for slot in range(begin, begin + size):
            shares[slot] *= size
            if shares[slot] > shares[biggest]:
                biggest = slot
            if shares[slot] < 1:
                stacks[n_small] = slot
                n_small += 1
            else:
                large -= 1
                stacks[large] = slot
        while n_small:
            n_small -= 1
            slot = stacks[n_small]
            if large == size:  # left over by rounding: it must not become an impossible outcome
                alias[slot] = biggest
                continue
            donor = alias[slot] = stacks[large]
            shares[donor] -= 1 - shares[slot]
            if shares[donor] < 1:
                large += 1
                stacks[n_small] = donor
                n_small += 1


@kernel
def _draw(
    first_child: Codes,
    symbol: Codes,
    suffix: Codes,
    log_backoff: Floats,
    context: Codes,
    threshold: Codes,
    outcomes: Any,
    first_slot: Codes,
    starts: Codes,
    stop: int,
    skip: int,
    rng: np.random.Generator,
    out: Codes,
) -> None:
    for row in range(len(out)):
        node, t, backed_off = starts[row], 0, False
        begin, size = first_slot[node], first_slot[node + 1] - first_slot[node]
        while t < out.shape[1]:
            # In integers, since each step waits for the last one's size.
            bits = np.intp(rng.random() * 2.0 ** (_PLACE_BITS + _SPARE_BITS))
            high, low = bits >> _SPARE_BITS, bits & ((1 << _SPARE_BITS) - 1)
            place = high * size + (low * size >> _SPARE_BITS)
            slot = np.uintp(begin + (place >> _PLACE_BITS))
            side = np.uintp(place & ((1 << _PLACE_BITS) - 1) >= threshold[slot])
            code, begin, size = (
                outcomes[slot, side, 0],
                outcomes[slot, side, 2],
                outcomes[slot, side, 3],
            )
            if code == _BACK_OFF:
                backed_off = True
                continue
            if backed_off or code == skip:
                if code != skip:
                    node = context[find(first_child, symbol, suffix, log_backoff, node, code)[0]]
                begin, size = first_slot[node], first_slot[node + 1] - first_slot[node]
                backed_off = False
            else:
                node = outcomes[slot, side, 1]
            if code != skip:
                out[row, np.uintp(t)] = code
                t += 1
            if code == stop:
                break
