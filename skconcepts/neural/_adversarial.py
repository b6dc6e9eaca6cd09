"""What the two GANs share: rows drawn by weight, for a set number of steps."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from skconcepts._core.validation import check_number
from skconcepts.neural._base import MAX_WIDTH, NeuralModel, check_sizes
from skconcepts.neural._rows import Rows, Sample

if TYPE_CHECKING:
    from skconcepts.neural._loop import Objective, Optimizer

# The history has an entry for this many of the generator's steps.
STEPS_PER_EPOCH = 50


class AdversarialModel(NeuralModel):
    """Two networks that train against each other. No loss tells when they are done."""

    n_steps: int
    n_latent: int
    batch_size: int
    hidden_layer_sizes: Any

    def _check_networks(self) -> list[int]:
        """Validate the parameters that both GANs have, and return the hidden sizes."""
        check_number("n_latent", self.n_latent, at_least=1, at_most=MAX_WIDTH, integer=True)
        check_number("batch_size", self.batch_size, at_least=2, integer=True)
        return check_sizes("hidden_layer_sizes", self.hidden_layer_sizes)

    def _adam(self, player: Any) -> list["Optimizer"]:
        from skconcepts.neural._loop import Optimizer

        # A short memory, since each player's target keeps moving.
        return [Optimizer(player.parameters(), self.learning_rate, momentum=0.5, second_decay=0.9)]

    def _drawer(self, sample: Sample, rng: np.random.Generator) -> Callable[[], Rows]:
        """Return a function that draws a batch of rows, each with a chance as its weight."""
        if sample.weights is None:
            return lambda: sample.rows[rng.integers(len(sample.rows), size=self.batch_size)]
        ends = sample.weights.cumsum()
        return lambda: sample.rows[ends.searchsorted(rng.random(self.batch_size) * ends[-1])]

    def _play(
        self,
        network: Any,
        objectives: list["Objective"],
        draw: Callable[[], Any],
        batches_per_step: int = 1,
    ) -> None:
        """Train for ``n_steps``, and set ``history_``."""
        from skconcepts.neural._loop import train

        stream = (draw() for _ in range(self.n_steps * batches_per_step))

        def epoch() -> Iterator[Any]:
            return islice(stream, STEPS_PER_EPOCH * batches_per_step)

        n_epochs = -(-self.n_steps // STEPS_PER_EPOCH)
        self.history_ = train(network, objectives, epoch, n_epochs, verbose=self.verbose).history
