"""The variables of a search, each as a gene from 0 to 1."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Set
from numbers import Real
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray

Genomes = NDArray[np.float64]

# Genes stop short of 0 and 1, where a distribution may be infinite or a parameter invalid.
MARGIN = 1e-6
_DRAWS = 4096


class Gene:
    """Maps genes to values. If ``ordered``, near genes have near values."""

    ordered = True

    def values(self, genes: Genomes) -> list[Any]:
        raise NotImplementedError

    def snap(self, genes: Genomes) -> Genomes:
        """Return the one gene that stands for each gene's value."""
        return genes

    def grid(self, limit: int) -> Genomes:
        """Return the genes of all values, or of at least ``limit``."""
        return (np.arange(limit) + 0.5) / limit


class Interval(Gene):
    def __init__(self, low: float, high: float) -> None:
        self.low, self.width = low, high - low

    def values(self, genes: Genomes) -> list[Any]:
        return (self.low + self.width * genes).tolist()


class Distribution(Gene):
    def __init__(self, law: Any) -> None:
        self.law, self.is_discrete = law, hasattr(law, "pmf")

    def values(self, genes: Genomes) -> list[Any]:
        values = self.law.ppf(genes)
        is_whole = self.is_discrete and (values == values.round()).all()
        return (values.astype(np.int64) if is_whole else values).tolist()

    def snap(self, genes: Genomes) -> Genomes:
        if not self.is_discrete:
            return genes
        values = self.law.ppf(genes)
        return self.law.cdf(values) - self.law.pmf(values) / 2

    def grid(self, limit: int) -> Genomes:
        return np.unique(self.snap(super().grid(max(2 * limit, _DRAWS))))


class Options(Gene):
    def __init__(self, options: Any) -> None:
        if not isinstance(options, range):
            options = list({identify(option): option for option in options}.values())
            self.ordered = all(isinstance(option, Real) and option == option for option in options)
            options = sorted(options) if self.ordered else options
        self.options = options

    def values(self, genes: Genomes) -> list[Any]:
        return [self.options[at] for at in (genes * len(self.options)).astype(np.intp).tolist()]

    def snap(self, genes: Genomes) -> Genomes:
        return (np.floor(genes * len(self.options)) + 0.5) / len(self.options)

    def grid(self, limit: int) -> Genomes:
        return super().grid(min(limit, len(self.options)))


class SearchSpace:
    """One dict of variables, or a list of them, in which case the last gene chooses the dict."""

    def __init__(self, variables: Any, rng: np.random.Generator) -> None:
        branches = [variables] if isinstance(variables, Mapping) else variables
        is_list = isinstance(branches, list | tuple) and len(branches) > 0
        if not (is_list and all(isinstance(branch, Mapping) for branch in branches)):
            raise TypeError(
                f"variables must be a dict from names to values, or a list of such dicts; "
                f"got {variables!r:.80}."
            )
        self.genes: list[Gene] = []
        self.branches: list[dict[str, int]] = []
        for branch in branches:
            self.branches.append(dict(zip(branch, itertools.count(len(self.genes)), strict=False)))
            self.genes += [_read_gene(name, given, rng) for name, given in branch.items()]
        self.genes.append(Options(range(len(branches))))
        self.genes[-1].ordered = False
        self.ordered = np.array([gene.ordered for gene in self.genes])
        self.is_used = np.zeros((len(branches), len(self.genes)), bool)
        for used, branch in zip(self.is_used, self.branches, strict=True):
            used[[*branch.values(), -1]] = True

    def snap(self, genomes: Genomes) -> Genomes:
        """Return the one genome that stands for each genome's candidate."""
        inside = genomes.clip(MARGIN, 1 - MARGIN)
        snapped = [gene.snap(column) for gene, column in zip(self.genes, inside.T, strict=True)]
        return np.where(self.used_genes(inside), np.column_stack(snapped), 0.5)

    def used_genes(self, genomes: Genomes) -> NDArray[np.bool_]:
        return self.is_used[(genomes[:, -1] * len(self.branches)).astype(np.intp)]

    def candidates(self, genomes: Genomes) -> list[dict[str, Any]]:
        columns = [gene.values(column) for gene, column in zip(self.genes, genomes.T, strict=True)]
        rows = zip(*columns, strict=True)
        return [{name: row[at] for name, at in self.branches[row[-1]].items()} for row in rows]

    def sweep(self, limit: int) -> Iterator[Genomes]:
        """Yield every candidate of each branch, or ``limit`` of them."""
        for at, used in enumerate(self.is_used):
            pairs = zip(self.genes[:-1], used, strict=False)
            grids = [gene.grid(limit) if is_used else [0.5] for gene, is_used in pairs]
            genomes = itertools.product(*grids, [(at + 0.5) / len(self.branches)])
            yield np.array(list(itertools.islice(genomes, limit)))


def identify(value: Any) -> Any:
    """Return what equal values share. 1 and 1.0 differ, as they do for ``max_features``."""
    if type(value) in (float, int, str):
        return type(value), value
    value = value.item() if isinstance(value, np.generic) else value
    try:
        hash(value)
    except TypeError:
        return joblib.hash(value)
    return type(value), value


def _read_gene(name: Any, given: Any, rng: np.random.Generator) -> Gene:
    if hasattr(given, "ppf") and np.isfinite(given.ppf(0.5)):
        return Distribution(given)
    if hasattr(given, "rvs"):  # all that RandomizedSearchCV asks of a distribution
        state = np.random.RandomState(rng.integers(2**32))
        return Options([given.rvs(random_state=state) for _ in range(_DRAWS)])
    if isinstance(given, tuple):
        is_pair = len(given) == 2 and all(isinstance(x, Real) and math.isfinite(x) for x in given)
        if not (is_pair and given[0] <= given[1]):
            raise ValueError(
                f"The variable {name!r} is the tuple {given!r:.80}, which must be finite bounds "
                "(low, high). Give choices as a list."
            )
        return Interval(*given) if given[0] < given[1] else Options([float(given[0])])
    is_list = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping | Set)
    if is_list and len((gene := Options(given)).options):
        return gene
    raise ValueError(
        f"The variable {name!r} must be a list with at least one choice, a range or a SciPy "
        f"distribution; got {given!r:.80}."
    )
