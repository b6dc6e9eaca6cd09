"""What the three estimators share: a model that stays in its own files, and how it is run."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from skconcepts._core.base import Estimator
from skconcepts._core.extras import import_extra
from skconcepts._core.progress import check_verbose, track
from skconcepts._core.validation import check_number, check_option
from skconcepts.neural._pretrained.checkpoint import Checkpoint
from skconcepts.neural._rows import Rows

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DTYPES = ("float32", "float64", "float16", "bfloat16")
# An image costs about as much as this many tokens.
IMAGE_TOKENS = 256
# A batch of any useful size ends at a row that is shorter than this share of its first.
_ALIKE = 0.85


@dataclass
class Runner:
    """Where a network runs, and on how much at a time."""

    device: Any
    dtype: Any
    batch_size: int | str = "auto"
    verbose: bool | int = False

    @property
    def tokens_at_once(self) -> int:
        """A CPU is fastest on what fits its cache, and a GPU on much more."""
        return 2048 if self.device.type == "cpu" else 16384

    def batches(self, lengths: NDArray[Any]) -> Iterable[Rows]:
        """Group rows of like length, so that little is padding. The longest come first."""
        order, start, batches = np.argsort(-lengths, kind="stable"), 0, []
        rising = -lengths[order].astype(float)
        while start < len(order):
            fitting = self.tokens_at_once // max(1, lengths[order[start]])
            alike = rising.searchsorted(_ALIKE * rising[start], side="right") - start
            fitting = min(fitting, max(alike, fitting // 8))
            size = max(1, fitting if self.batch_size == "auto" else int(self.batch_size))
            batches.append(order[start : start + size])
            start += size
        return track(batches, self.verbose, "Batches")

    def tensor(self, array: Any) -> Any:
        """Move an array to the device, with floats as the network's type."""
        from skconcepts.neural._devices import as_tensor

        return as_tensor(np.asarray(array), self.device, self.dtype)


class PretrainedModel(Estimator):
    """An estimator that keeps ``source_`` in place of the pretrained weights."""

    _needs: ClassVar[tuple[str, ...]] = ("torch", "transformers")

    model: Any
    revision: str | None
    long_text: str
    max_length: int | None
    batch_size: int | str
    device: Any
    dtype: str
    verbose: Any
    source_: dict[str, Any]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags

    def _open(self, model: Any) -> Checkpoint:
        """Check the shared parameters, forget an earlier fit, and find the model's files."""
        check_option("long_text", self.long_text, ["window", "error"])
        check_number("max_length", self.max_length, at_least=8, integer=True, also=[None])
        check_number("batch_size", self.batch_size, at_least=1, integer=True, also=["auto"])
        check_option("dtype", self.dtype, DTYPES)
        check_verbose(self.verbose)
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self._forget_derived()
        checkpoint = Checkpoint(model, self.revision)
        from skconcepts.neural._devices import find_device

        find_device(self.device)
        return checkpoint

    def _runner(self) -> Runner:
        """A model fitted on a GPU runs on the CPU where there is none."""
        torch = import_extra("torch", "pretrained")
        from skconcepts.neural._devices import find_device

        check_option("dtype", self.dtype, DTYPES)
        device = find_device(self.device, or_cpu=True)
        return Runner(device, getattr(torch, self.dtype), self.batch_size, self.verbose)

    def _loaded(self, checkpoint: Checkpoint | None = None) -> Any:
        """Return what ``_load`` made, and make it again if a parameter has been set since."""
        key = repr(sorted(self.get_params().items()))
        if key not in self._derived:
            self._forget_derived()
        return self._derive(
            key,
            lambda: self._load(checkpoint or Checkpoint.reopen(self._name(), self.source_)),
        )

    def _name(self) -> Any:
        return self.model

    def _load(self, checkpoint: Checkpoint) -> Any:
        raise NotImplementedError


def to_numpy(tensor: Any) -> NDArray[Any]:
    """Copy a result to the CPU. Half precision, which NumPy handles badly, becomes single."""
    array = (tensor.float() if tensor.element_size() < 4 else tensor).cpu().numpy()
    if np.isnan(array).any():
        raise ValueError("The model's output is NaN. If dtype is 'float16', try 'bfloat16'.")
    return array
