"""The working concepts of data science as scikit-learn estimators.

Import what you need from a subpackage, such as ``skconcepts.encoding``. Importing
``skconcepts`` itself loads none of them.
"""

import importlib
import importlib.util
import pkgutil

__version__ = "0.3.0"
__all__ = ["all_estimators"]


def all_estimators() -> list[tuple[str, type]]:
    """List every public estimator as ``(name, class)``, sorted by name.

    Those that need an extra which is not installed are left out.

    Examples
    --------
    >>> from skconcepts import all_estimators
    >>> "TargetEncoder" in dict(all_estimators())
    True
    """
    from skconcepts._core.base import Estimator

    found = {}
    for subpackage in pkgutil.iter_modules(__path__):
        if subpackage.name.startswith("_"):
            continue
        module = importlib.import_module(f"{__name__}.{subpackage.name}")
        for name in module.__all__:
            member = getattr(module, name)
            is_estimator = isinstance(member, type) and issubclass(member, Estimator)
            if is_estimator and all(map(importlib.util.find_spec, member._needs)):
                found[name] = member
    return sorted(found.items())
