"""The working concepts of data science as scikit-learn estimators.

Import what you need from a subpackage, such as ``skconcepts.encoding``. Importing
``skconcepts`` itself loads none of them.
"""

import importlib
import pkgutil

__version__ = "0.1.0"
__all__ = ["all_estimators"]


def all_estimators() -> list[tuple[str, type]]:
    """List every public estimator as ``(name, class)``, sorted by name.

    Examples
    --------
    >>> from skconcepts import all_estimators
    >>> "TargetEncoder" in dict(all_estimators())
    True
    """
    from sklearn.base import BaseEstimator

    found = {}
    for subpackage in pkgutil.iter_modules(__path__):
        if subpackage.name.startswith("_"):
            continue
        module = importlib.import_module(f"{__name__}.{subpackage.name}")
        for name in module.__all__:
            member = getattr(module, name)
            if isinstance(member, type) and issubclass(member, BaseEstimator):
                found[name] = member
    return sorted(found.items())
