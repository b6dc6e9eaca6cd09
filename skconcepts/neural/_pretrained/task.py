"""What each task of ``PretrainedPredictor`` has: a loaded network, and a way to be scored."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar

import numpy as np

from skconcepts._core.columns import as_column
from skconcepts._core.tokens import TokenRule, hash_tokens
from skconcepts._core.validation import check_length, weights_or_ones
from skconcepts.neural._pretrained.base import Runner
from skconcepts.neural._pretrained.checkpoint import Checkpoint
from skconcepts.neural._pretrained.texts import TextReader


class Task:
    """A network on its device. ``settings`` is the predictor's parameters, by name."""

    kind: ClassVar[str]

    def __init__(self, checkpoint: Checkpoint, settings: dict[str, Any], runner: Runner) -> None:
        self.settings, self.runner = settings, runner
        self.network = self._network(checkpoint).to(runner.device)
        self._prepare(checkpoint)

    def predict(self, X: Any) -> Any:
        """Return an array with an entry for each row."""
        raise NotImplementedError

    def score(self, X: Any, y: Any, sample_weight: Any) -> float:
        """Return the mean F1 of the words that an output shares with its best reference."""
        return mean_over_rows(_best_overlap, self.predict(X), y, sample_weight)

    def _network(self, checkpoint: Checkpoint) -> Any:
        return checkpoint.network(self.kind, self.settings["dtype"])

    def _prepare(self, checkpoint: Checkpoint) -> None:
        self.reader = TextReader(
            checkpoint, self.settings["max_length"], self.settings["long_text"]
        )

    def _label_names(self) -> list[Any]:
        """Return the label of each of the network's outputs, renamed as the user asks."""
        names = [name for _, name in sorted(self.network.config.id2label.items())]
        renamed = self.settings["labels"] or {}
        if not isinstance(renamed, Mapping) or not renamed.keys() <= set(names):
            raise ValueError(
                f"labels must be a dict from the model's labels, {names!r:.300}, to yours; got "
                f"{renamed!r:.200}."
            )
        return [renamed.get(name, name) for name in names]


def read_truth(y: Any, n_rows: int, sample_weight: Any) -> tuple[Any, Any]:
    """Return an entry of y and a weight for each row."""
    truth = as_column(y, "y")
    check_length("y", len(truth), n_rows)
    return truth, weights_or_ones(sample_weight, n_rows)


def mean_over_rows(
    measure: Callable[[Any, Any], float], predicted: Any, y: Any, sample_weight: Any
) -> float:
    """Average a measure of each row's prediction and truth."""
    truth, weights = read_truth(y, len(predicted), sample_weight)
    return float(np.average([*map(measure, predicted, truth)], weights=weights))


def _best_overlap(text: str, references: str | Iterable[str]) -> float:
    is_list = isinstance(references, list | tuple | np.ndarray)
    texts: list[Any] = [text, *(references if is_list else [references])]
    if len(texts) < 2 or not all(isinstance(each, str) for each in texts):
        raise ValueError(
            f"Each row of y must be a text or a list of texts; got {references!r:.60}."
        )
    words = hash_tokens(texts, TokenRule())
    ours, *theirs = map(Counter, np.split(words.values, words.offsets[1:-1]))
    return max(
        2 * (ours & other).total() / (ours + other).total() if ours or other else 1.0
        for other in theirs
    )
