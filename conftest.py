"""Settings shared by the tests, the docstring examples and the manual's examples."""

import os
from importlib.util import find_spec

# SciPy reads this at import; without it scikit-learn skips its array API check.
os.environ["SCIPY_ARRAY_API"] = "1"
# Test workers already fill the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Plots are drawn without a window.
os.environ["MPLBACKEND"] = "Agg"

from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# A path with one of these words in it needs packages that the `test` extra does not bring.
NEEDS = {"neural": ["torch"], "pretrained": ["torch", "transformers"]}


def runs_here(path):
    """Tell whether the packages are installed that a test, module, page or example needs."""
    inside = os.path.relpath(path, os.path.dirname(__file__))
    return all(find_spec(name) for word, names in NEEDS.items() if word in inside for name in names)


def pytest_ignore_collect(collection_path):
    return None if runs_here(collection_path) else True


def pytest_generate_tests(metafunc):
    if "example" in metafunc.fixturenames:
        scripts = sorted(metafunc.config.rootpath.glob("docs/examples/*.py"))
        scripts = [path for path in scripts if path.stem != "quickstart" and runs_here(path)]
        metafunc.parametrize("example", scripts, ids=[path.name for path in scripts])
