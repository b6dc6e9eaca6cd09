"""``verbose``: progress bars."""

from collections.abc import Iterable
from typing import Any, TypeVar

from skconcepts._core.validation import check_number

Step = TypeVar("Step")


def check_verbose(verbose: Any) -> None:
    """Require a bool or a level, as scikit-learn does."""
    if not isinstance(verbose, bool):
        check_number("verbose", verbose, at_least=0, integer=True)


def track(
    steps: Iterable[Step], verbose: Any, description: str, total: int | None = None
) -> Iterable[Step]:
    """Show a progress bar over the steps, if ``verbose``."""
    check_verbose(verbose)
    if not verbose:
        return steps
    from tqdm.auto import tqdm

    return tqdm(steps, desc=description, total=total)
