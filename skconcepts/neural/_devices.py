"""Devices, seeds, and arrays as tensors. Importing this module imports torch."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from skconcepts.neural._rows import Part, Rows, gather

CPU = torch.device("cpu")
# Multiplying by a sparse batch pays only when it is this wide.
_WIDE = 1_000
# torch's layers draw from one generator for each device, which two fits must not share.
_GENERATORS = threading.RLock()


def find_device(name: Any, *, or_cpu: bool = False) -> torch.device:
    """Resolve ``device``. One that this machine lacks is an error, unless ``or_cpu``."""
    if name == "cpu":
        return CPU
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    try:
        device = (accelerator or CPU) if name == "auto" else torch.device(name)
    except (RuntimeError, TypeError):
        raise ValueError(
            f"device must be 'cpu', 'auto' or a torch device such as 'cuda' or 'cuda:1'; "
            f"got {name!r}."
        ) from None
    if device.type == "cpu":
        return CPU
    if accelerator is not None and device.type == accelerator.type:
        index = torch.accelerator.current_device_index() if device.index is None else device.index
        if index < torch.accelerator.device_count():
            return torch.device(device.type, index)
    if or_cpu:
        return CPU
    raise ValueError(
        f"device={name!r} is not available to this build of torch on this machine. Use 'cpu', or "
        "'auto' for a GPU where there is one."
    )


@contextmanager
def seeded(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Seed torch's draws on the CPU and on ``device``, and put both generators back afterwards."""
    with _GENERATORS:
        backends: list[tuple[Any, tuple[Any, ...], torch.device]] = [(torch, (), CPU)]
        if device != CPU:
            backends.append((torch.get_device_module(device), (device,), device))
        states = [module.get_rng_state(*where) for module, where, _ in backends]
        # Left to itself, cuDNN may pick convolutions whose sums come in any order.
        cudnn = torch.backends.cudnn
        choices = cudnn.deterministic, cudnn.benchmark
        try:
            cudnn.deterministic, cudnn.benchmark = True, False
            for module, where, place in backends:  # ``manual_seed`` would seed every GPU
                module.set_rng_state(torch.Generator(place).manual_seed(seed).get_state(), *where)
            yield
        finally:
            cudnn.deterministic, cudnn.benchmark = choices
            for (module, where, _), state in zip(backends, states, strict=True):
                module.set_rng_state(state, *where)


def load(
    parts: Sequence[Part], rows: Rows, device: torch.device, dtype: torch.dtype = torch.float32
) -> list[torch.Tensor]:
    """Return some rows of each part on the device, with floats as ``dtype``."""
    return [as_tensor(gather(part, rows), device, dtype) for part in parts]


def as_tensor(array: Any, device: torch.device, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """Wrap a writeable array or a CSR matrix, with floats as ``dtype``."""
    if not isinstance(array, np.ndarray):
        if array.shape[1] >= _WIDE and device == CPU:
            cells = array.tocoo()
            where, values = np.vstack([cells.row, cells.col]), torch.from_numpy(cells.data)
            return torch.sparse_coo_tensor(
                torch.from_numpy(where), values.to(dtype), array.shape, check_invariants=False
            )
        array = array.toarray()
    tensor = torch.from_numpy(array)
    return tensor.to(device, dtype if array.dtype.kind == "f" else None)
