"""Settings shared by the tests, the docstring examples and the manual's examples."""

import os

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
