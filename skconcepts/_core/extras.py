"""Optional packages, imported on use."""

import importlib
from typing import Any


def import_extra(module: str, extra: str) -> Any:
    """Import a module that comes with an extra, or raise an ImportError that names the extra."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This feature needs {module.partition('.')[0]}, which cannot be imported ({error}). "
            f'Install skconcepts with its "{extra}" extra: pip install ".[{extra}]" in the clone.',
            name=error.name,
        ) from error
