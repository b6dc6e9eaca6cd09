"""Running ``play`` in a world: a table, or an environment that Python steps."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import Floats
from skconcepts._core.progress import track
from skconcepts.reinforcement._collect import NO_ACTION_MESSAGE
from skconcepts.reinforcement._environment import (
    DEFAULT_MAX_STEPS,
    flatten,
    mask_reader,
    observation_shape,
    open_environment,
    published_mdp,
    read_ranges,
    time_limit,
)
from skconcepts.reinforcement._mdp import MDP, from_arrays
from skconcepts.reinforcement._play import (
    BAD_ANSWER,
    N_PAUSES,
    PAUSE,
    RESET,
    REWARD,
    TERMINATED,
    TRUNCATED,
    Mailbox,
    Rules,
    play,
)
from skconcepts.reinforcement._random import new_stream
from skconcepts.reinforcement._updates import Integers, Memory

Seeds = NDArray[np.uint64]

_ARRAY_MAX_STEPS = 1_000


class World(NamedTuple):
    """Where episodes are played: by ``mdp`` if there is one, or else by stepping ``env``."""

    env: Any
    mdp: MDP | None
    ranges: Floats
    shape: tuple[int, ...] | None
    actions: Integers
    time_limit: int | None
    default_steps: int
    use_masks: bool


@contextmanager
def open_world(env: Any, compiled: bool | str, use_masks: bool) -> Iterator[World]:
    """Open the ``env`` of an ``OnlineQLearningAgent``."""
    if isinstance(env, Mapping | tuple):
        table = from_arrays(env)
        n_states, n_actions = table.allowed.shape
        ranges = np.array([[0.0, n_states - 1, 0]])
        yield World(None, table, ranges, (), np.arange(n_actions), None, _ARRAY_MAX_STEPS, True)
        return
    with open_environment(env) as made:
        trust, space = compiled != "auto", made.observation_space
        mdp = published_mdp(made, trust=trust, use_masks=use_masks) if compiled else None
        actions = np.arange(made.action_space.n) + made.action_space.start
        ranges, shape, limit = read_ranges(space), observation_shape(space), time_limit(made)
        yield World(made, mdp, ranges, shape, actions, limit, DEFAULT_MAX_STEPS, use_masks)


def seeds_of_rows(X: NDArray[Any]) -> Seeds:
    """Return a seed for each row. A row of one whole number is that seed."""
    bits = X.astype(np.float64).view(np.uint64)
    whole = (X >= 0) & (X % 1 == 0) & (X < 2.0**64)
    bits[whole] = X[whole].astype(np.uint64)
    return bits @ np.uint64(0xD1342543DE82EF95) ** np.arange(X.shape[1], dtype=np.uint64)


def run(
    world: World,
    rules: Rules,
    memory: Memory,
    grid: Floats,
    episodes: Seeds | int,
    rng: np.random.Generator,
    verbose: bool | int = False,
) -> tuple[Floats, Integers, NDArray[np.bool_]]:
    """Play seeded or counted episodes. Return their returns and lengths, and the masks seen."""
    seeds = np.empty(0, np.uint64) if isinstance(episodes, int) else episodes
    n_episodes = episodes if isinstance(episodes, int) else len(episodes)
    returns, lengths = np.zeros(n_episodes), np.zeros(n_episodes, np.intp)
    agent_stream, world_stream = new_stream(rng), new_stream(rng)
    ticks = iter(track(range(N_PAUSES), verbose, "Learning"))
    next(ticks)
    rest = (seeds, agent_stream, world_stream, returns, lengths)
    if world.mdp is None:
        allowed, mask = np.ones(memory.shape, bool), np.ones(len(world.actions), bool)
        mailbox = Mailbox(np.zeros(3), np.zeros(len(grid)), mask, grid, allowed)
        orders = play(rules, memory, None, mailbox, *rest)
        _step(world, orders, mailbox, seeds if len(seeds) else world_stream, ticks)
    else:
        allowed = world.mdp.allowed
        memory["value"].reshape(-1, *allowed.shape)[:, ~allowed] = -np.inf
        for order in play(rules, memory, world.mdp, None, *rest):
            if order != PAUSE:
                raise ValueError(NO_ACTION_MESSAGE.format(_dead_ends(world.mdp)))
            next(ticks, None)
    list(ticks)
    n_played = np.count_nonzero(lengths)
    return returns[:n_played].copy(), lengths[:n_played].copy(), allowed


def _dead_ends(mdp: MDP) -> str:
    entered = np.unique(mdp.outcomes["successor"][mdp.outcomes["terminated"] == 0])
    return f"state {entered[~mdp.allowed[entered].any(axis=1)][0]}"


def _step(
    world: World, orders: Iterable[int], mailbox: Mailbox, seeds: Seeds, ticks: Iterator[int]
) -> None:
    """Carry out the kernel's orders. This loop is all that stepping adds to ``env.step``."""
    step, reset, first_action = world.env.step, world.env.reset, int(world.actions[0])
    # A memoryview takes one number in a third of an array's time.
    answer: Any = mailbox.answer.data
    slot: Any = mailbox.observation.data
    key: Any = 0
    if world.shape != ():
        slot, key = mailbox.observation.reshape(world.shape or -1), ...
    mask, nested, next_seeds = mailbox.mask, world.shape is None, iter(seeds.tolist())
    read_mask, look_for_masks, observation = None, world.use_masks, None
    for order in orders:
        if order >= 0:
            observation, answer[REWARD], answer[TERMINATED], answer[TRUNCATED], info = step(
                order + first_action
            )
        elif order == RESET:
            observation, info = reset(seed=next(next_seeds, None))
            answer[REWARD] = answer[TERMINATED] = answer[TRUNCATED] = 0.0
            if look_for_masks:
                read_mask, look_for_masks = mask_reader(world.env, info), False
        elif order == PAUSE:
            next(ticks, None)
            continue
        elif order == BAD_ANSWER:
            raise ValueError(
                f"env gave the observation {observation!r} and the reward {answer[REWARD]}. A "
                f"reward must be finite, and an observation in {world.env.observation_space}."
            )
        else:
            raise ValueError(NO_ACTION_MESSAGE.format(f"state {observation!r}"))
        slot[key] = flatten(observation) if nested else observation
        if read_mask:
            mask[...] = read_mask(info)
