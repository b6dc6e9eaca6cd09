"""What the iterative searches share: their budget, and kernels that load on use."""

import importlib
import math
import time
from collections.abc import Iterator
from typing import Any

from skconcepts._core.progress import check_verbose, track
from skconcepts._core.validation import check_number, check_seed


def kernels(topic: str) -> Any:
    """Load numba, which ``evolve`` and so ``model_selection`` do without."""
    return importlib.import_module(f"skconcepts.optimize._{topic}_kernels")


class Budget:
    """An estimator's ``n_iter`` and ``time_limit``, counted from now."""

    def __init__(self, estimator: Any) -> None:
        check_number("n_iter", estimator.n_iter, at_least=0, integer=True, also=["auto"])
        check_number("time_limit", estimator.time_limit, above=0, also=[None])
        check_seed(estimator.random_state)
        check_verbose(estimator.verbose)
        self.n_iter, self.verbose = estimator.n_iter, estimator.verbose
        self.deadline = time.monotonic() + (estimator.time_limit or math.inf)

    @property
    def has_time(self) -> bool:
        return time.monotonic() < self.deadline

    def chunks(self, auto: int, size: int, description: str) -> Iterator[int]:
        """Yield numbers of iterations. The clock and Ctrl-C act between them."""
        total = auto if self.n_iter == "auto" else self.n_iter
        for done in track(range(0, total, size), self.verbose, description):
            if not self.has_time:
                return
            yield min(size, total - done)
