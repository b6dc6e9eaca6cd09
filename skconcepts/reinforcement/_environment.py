"""Gymnasium environments: opening one, reading its spaces, masks and published table."""

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from skconcepts._core.columns import Floats
from skconcepts._core.extras import import_extra
from skconcepts.reinforcement._mdp import MDP, from_published_table

# The cap on an episode where the environment sets none.
DEFAULT_MAX_STEPS = 10_000
# An integer Box with more values than this is a measurement.
_MAX_INTEGER_VALUES = 256


@contextmanager
def open_environment(env: Any) -> Iterator[Any]:
    """Make an environment of our own from an id, a factory or an instance, and close it after."""
    gym = import_extra("gymnasium", "rl")
    if isinstance(env, str):
        made = gym.make(env)
    elif isinstance(env, gym.Env):
        try:
            made = copy.deepcopy(env)
        except TypeError as error:
            raise TypeError(
                f"env cannot be copied ({error}). Pass a function that makes it."
            ) from error
    else:
        made = env() if callable(env) else env
    if not isinstance(made, gym.Env):
        raise TypeError(
            "env must be a Gymnasium id, a Gymnasium environment or a function that makes one; "
            f"got {made!r:.80}."
        )
    try:
        if not isinstance(made.action_space, gym.spaces.Discrete):
            raise ValueError(
                f"env's actions must be Discrete; got {made.action_space}. Wrap it in a "
                "gymnasium.ActionWrapper that numbers a choice of actions."
            )
        yield made
    finally:
        made.close()


def time_limit(env: Any) -> int | None:
    """Return the tightest time limit among an environment's wrappers, if it has one."""
    wrapper = import_extra("gymnasium.wrappers", "rl").TimeLimit
    limits = [layer._max_episode_steps for layer in _wrappers(env) if isinstance(layer, wrapper)]
    return min(limits, default=None)


def mask_reader(env: Any, info: Mapping[str, Any]) -> Callable[[Any], Any] | None:
    """Return a function from a step's ``info`` to the mask, if the environment has masks."""
    if "action_mask" in info:
        return lambda info: info.get("action_mask", True)
    if env.has_wrapper_attr("action_masks"):
        method = env.get_wrapper_attr("action_masks")
        return lambda info: method()
    return None


def published_mdp(env: Any, *, trust: bool, use_masks: bool) -> MDP | None:
    """Return the environment's table, if its steps are known (or trusted) to follow it."""
    core = env.unwrapped
    if trust and not (hasattr(core, "P") and hasattr(core, "initial_state_distrib")):
        raise ValueError("compiled=True needs an env that publishes P and initial_state_distrib.")
    if not (trust or _follows_its_table(env)):
        return None
    allowed = np.ones((len(core.P), core.action_space.n), bool)
    if use_masks and callable(getattr(core, "action_mask", None)):
        allowed[:] = [core.action_mask(state) for state in range(len(allowed))]
    return from_published_table(core.P, core.initial_state_distrib, allowed)


def _follows_its_table(env: Any) -> bool:
    wrappers = import_extra("gymnasium.wrappers", "rl")
    toys = import_extra("gymnasium.envs.toy_text", "rl")
    core, layers = env.unwrapped, _wrappers(env)
    harmless = (wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)
    return (
        any(
            (type(core).step, type(core).reset) == (toy.step, toy.reset)
            for toy in (toys.FrozenLakeEnv, toys.CliffWalkingEnv, toys.TaxiEnv)
        )
        and all(type(layer) in harmless for layer in layers)
        and not any({"step", "reset"} & vars(layer).keys() for layer in [core, *layers])
        and not getattr(core, "fickle_passenger", False)
        and not hasattr(core, "action_masks")
        and core.render_mode != "human"
    )


def _wrappers(env: Any) -> list[Any]:
    return [] if env is env.unwrapped else [env, *_wrappers(env.env)]


def read_ranges(space: Any) -> Floats:
    """Return (low, high, is continuous) for each number of a flattened observation."""
    spaces = import_extra("gymnasium.spaces", "rl")
    if isinstance(space, spaces.Tuple | spaces.Dict):
        keys = sorted(space) if isinstance(space, spaces.Dict) else range(len(space))
        return np.vstack([read_ranges(space[key]) for key in keys])
    continuous = False
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        low = space.start
        high = low + (space.n if isinstance(space, spaces.Discrete) else space.nvec) - 1
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(space.shape), np.ones(space.shape)
    elif isinstance(space, spaces.Box):
        low, high = space.low.astype(np.float64), space.high.astype(np.float64)
        continuous = (space.dtype.kind == "f") | (high - low >= _MAX_INTEGER_VALUES)
    else:
        raise ValueError(
            "env's observations must be Discrete, MultiDiscrete, MultiBinary or Box, or a Tuple "
            f"or Dict of those; got {space}."
        )
    return np.stack(np.broadcast_arrays(low, high, continuous), -1, dtype=float).reshape(-1, 3)


def observation_shape(space: Any) -> tuple[int, ...] | None:
    """Return an observation's shape as an array, or None if it needs ``flatten``."""
    spaces = import_extra("gymnasium.spaces", "rl")
    if isinstance(space, spaces.Tuple) and all(part.shape == () for part in space):
        return (len(space),)
    return space.shape


def flatten(observation: Any) -> list[Any]:
    """List the numbers of a nested observation, in the order of ``read_ranges``."""
    if isinstance(observation, np.ndarray):
        return observation.ravel().tolist()
    if isinstance(observation, dict):
        observation = [observation[key] for key in sorted(observation)]
    if isinstance(observation, tuple | list):
        return [number for part in observation for number in flatten(part)]
    return [observation]
