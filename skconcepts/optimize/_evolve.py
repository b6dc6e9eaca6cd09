"""Minimising a function by selection and mutation."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import OptimizeResult

from skconcepts._core.progress import track
from skconcepts._core.threads import count_threads
from skconcepts._core.validation import check_flag, check_number, make_rng
from skconcepts.optimize._screening import Screen
from skconcepts.optimize._space import Genomes, SearchSpace, identify

Candidate = dict[str, Any]

_BROOD = 200
_IMMIGRANTS, _STRIDERS = 0.1, 0.35


def evolve(
    function: Callable[..., Any],
    variables: Any,
    *,
    n_iter: int = 200,
    population_size: int = 10,
    generation_size: int | str = "auto",
    batched: bool = False,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool | int = False,
) -> OptimizeResult:
    """Minimise a function of real, integer and categorical variables, in few evaluations.

    The best candidates so far breed a large brood, by crossover and mutation. A Gaussian process,
    fitted to the ranks of the results, picks the few that are evaluated. None is evaluated twice.

    Parameters
    ----------
    function : callable
        Takes the variables as keywords, and returns a number. NaN is a failure, and ranks last.
    variables : dict, or list of dicts
        For each name: a tuple ``(low, high)`` for a real number, a ``range`` for an integer, a
        list of choices, or a SciPy distribution such as ``loguniform(1e-4, 1)``. With a list of
        dicts, each candidate comes from one of them.
    n_iter : int, default=200
        How many candidates to evaluate, unless there are fewer.
    population_size : int, default=10
        How many are spread over the space at first, and how many of the best are parents later.
    generation_size : int or "auto", default="auto"
        How many are evaluated together after that. "auto" is ``n_iter // 40``, from 3 to 50.
    batched : bool, default=False
        If True, ``function`` takes a generation as a list of dicts, and returns a number for each.
    n_jobs : int, default=None
        Processes that evaluate a generation, unless ``batched``. It does not change the result.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the search.
    verbose : bool, default=False
        Show a progress bar over the generations.

    Returns
    -------
    scipy.optimize.OptimizeResult
        ``x`` is the best candidate, as a dict, and ``fun`` its value. ``candidates`` and
        ``func_vals`` list all ``nfev`` of them in order, from ``nit`` generations. ``success`` is
        False if every value was NaN.

    References
    ----------
    Emmerich, Giannakoglou and Naujoks (2006), "Single- and multiobjective evolutionary
    optimization assisted by Gaussian random field metamodels".

    Examples
    --------
    >>> from skconcepts.optimize import evolve
    >>> def cost(width, count, metal):
    ...     return (width - 1.5) ** 2 + abs(count - 7) + (metal != "zinc")
    >>> variables = {"width": (0, 5), "count": range(20), "metal": ["iron", "tin", "zinc"]}
    >>> best = evolve(cost, variables, random_state=0).x
    >>> round(best["width"], 2), best["count"], best["metal"]
    (1.5, 7, 'zinc')
    """
    if not callable(function):
        raise TypeError(f"function must be callable; got {function!r}.")
    check_number("n_iter", n_iter, at_least=1, integer=True)
    check_number("population_size", population_size, at_least=2, integer=True)
    check_number("generation_size", generation_size, at_least=1, integer=True, also=["auto"])
    check_flag("batched", batched)
    count_threads(n_jobs)
    rng = make_rng(random_state)
    population = _Population(SearchSpace(variables, rng), population_size, rng)
    step = min(max(n_iter // 40, 3), 50) if generation_size == "auto" else int(generation_size)
    first = min(population_size, n_iter)
    sizes = [first, *(min(step, n_iter - done) for done in range(first, n_iter, step))]
    n_generations = 0
    with Parallel(None if batched else n_jobs) as parallel:
        for size in track(sizes, verbose, "Evolving"):
            genomes, candidates = population.propose(size)
            if not candidates:
                break
            if batched:
                values = function([dict(candidate) for candidate in candidates])
            else:
                values = parallel(delayed(function)(**candidate) for candidate in candidates)
            population.add(genomes, candidates, _read_values(values, len(candidates)))
            n_generations += 1
    values = population.values
    best = values.argsort(kind="stable")[0]
    return OptimizeResult(
        x=population.candidates[best],
        fun=float(values[best]),
        success=not np.isnan(values[best]),
        nfev=len(values),
        nit=n_generations,
        func_vals=values,
        candidates=population.candidates,
    )


def _read_values(values: Any, count: int) -> Genomes:
    numbers = np.asarray(values, dtype=object)
    if numbers.size != count or any(x is None or isinstance(x, str) for x in numbers.flat):
        raise ValueError(
            f"function must return one number for each candidate; for {count} it gave "
            f"{values!r:.120}."
        )
    return numbers.astype(np.float64).ravel()


class _Population:
    """Every candidate so far, of which the best ``size`` breed."""

    def __init__(self, space: SearchSpace, size: int, rng: np.random.Generator) -> None:
        self.space, self.size, self.rng = space, size, rng
        self.n_used = max(space.is_used.sum(axis=1).mean() - 1, 1)
        self.screen = Screen(space.ordered, self.n_used)
        self.genomes, self.values = np.empty((0, len(space.genes))), np.empty(0)
        self.candidates: list[Candidate] = []
        self.seen: set[Hashable] = set()

    def add(self, genomes: Genomes, candidates: list[Candidate], values: Genomes) -> None:
        self.genomes = np.vstack([self.genomes, genomes])
        self.values = np.append(self.values, values)
        self.candidates += candidates
        self.seen.update(map(_key, candidates))

    def propose(self, count: int) -> tuple[Genomes, list[Candidate]]:
        """Return new candidates: fewer than ``count`` only if no more exist."""
        width, losses = len(self.space.genes), np.where(np.isnan(self.values), np.inf, self.values)
        is_informed = len(losses) > 0 and losses.min() < losses.max()
        if is_informed:
            brood = self._breed(losses, _BROOD + 4 * count)
        else:  # a Latin hypercube
            strata = self.rng.random((count, width)).argsort(axis=0)
            brood = (strata + self.rng.random((count, width))) / count
        fresh = self._keep_fresh(brood, {})
        if len(fresh) < count:
            self._keep_fresh(self.rng.random((_BROOD + count, width)), fresh)
        if len(fresh) < count:
            for genomes in self.space.sweep(len(self.seen) + count):
                self._keep_fresh(genomes, fresh)
        pairs = list(fresh.values())
        if is_informed and len(pairs) > count:
            brood = np.array([genome for genome, _ in pairs])
            pairs = [pairs[at] for at in self.screen.choose(self.genomes, losses, brood, count)]
        return np.array([pair[0] for pair in pairs[:count]]), [pair[1] for pair in pairs[:count]]

    def _keep_fresh(self, genomes: Genomes, fresh: dict[Hashable, Any]) -> dict[Hashable, Any]:
        genomes = self.space.snap(genomes)
        for genome, candidate in zip(genomes, self.space.candidates(genomes), strict=True):
            if (key := _key(candidate)) not in self.seen:
                fresh.setdefault(key, (genome, candidate))
        return fresh

    def _breed(self, losses: Genomes, count: int) -> Genomes:
        rng, ordered, ranked = self.rng, self.space.ordered, losses.argsort(kind="stable")
        parents, shape = self.genomes[ranked[: self.size]], (count, len(ordered))
        # The better a parent, the more often it is drawn.
        mother, father = parents[(rng.random((2, count)) ** 2 * len(parents)).astype(int)]
        brood = np.where(rng.random(shape) < rng.choice([0, 0.5], (count, 1)), father, mother)
        reach = np.where(rng.random((count, 1)) < 0.5, 0.4, 2 * parents.std(axis=0))
        steps = reach * 10 ** rng.uniform(-1, 0, (count, 1)) * rng.standard_normal(shape)
        mutants = np.where(ordered, brood + steps, rng.random(shape))
        rates = np.where(ordered, rng.uniform(1 / self.n_used, 1, (count, 1)), 0.2)
        brood = np.where(rng.random(shape) < rates, mutants, brood)
        # Others step along a difference between good candidates, which follows a narrow valley.
        good = ranked[: max(self.size, min(len(ranked) // 5, 80))]
        first, second = self.genomes[rng.choice(good, (2, count))]
        strides = ordered * 10 ** rng.uniform(-0.7, 0.5, (count, 1)) * (first - second)
        brood = np.where(rng.random((count, 1)) < _STRIDERS, mother + strides, brood)
        # Piled on the bounds, the brood would lure the screen to corners, of which it knows least.
        inside, reached = brood.clip(0, 1), rng.uniform(0, 1.4, shape).clip(0, 1)
        brood = np.where(brood == inside, brood, mother + reached * (inside - mother))
        # An immigrant is new throughout, and so are genes that the mother did not use.
        is_new = (rng.random((count, 1)) < _IMMIGRANTS) | ~self.space.used_genes(mother)
        return np.where(is_new, rng.random(shape), brood)


def _key(candidate: Candidate) -> Hashable:
    return frozenset(zip(candidate, map(identify, candidate.values()), strict=True))
