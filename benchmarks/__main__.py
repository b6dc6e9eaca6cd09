"""Time skconcepts beside its peers, through the public API, from raw input."""

import argparse
import os
import pkgutil
from pathlib import Path

THREAD_SETTINGS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "RAYON_NUM_THREADS",
)


def main():
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    suites = [module.name for module in modules if not module.name.startswith("_")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("subpackage", nargs="?", choices=suites, help="default: all")
    parser.add_argument("-k", "--match", default="", help="only cases that match this pattern")
    parser.add_argument("--sweep", action="store_true", help="every method, size and container")
    parser.add_argument("--data", type=Path, help="folder of reference data sets, for more cases")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the large inputs' size")
    parser.add_argument("--threads", type=int, default=1, help="for us and the peers alike")
    parser.add_argument("--no-cold", action="store_true", help="skip the cold-start column")
    parser.add_argument("--no-peers", action="store_true", help="time skconcepts alone")
    parser.add_argument("--first-call", help=argparse.SUPPRESS)
    options = parser.parse_args()

    # The numerical libraries read these when they are first imported.
    os.environ.update(dict.fromkeys(THREAD_SETTINGS, str(options.threads)))
    from benchmarks._runner import run
    from benchmarks._sweep import sweep

    chosen = [options.subpackage] if options.subpackage else suites
    if options.sweep:
        sweep(chosen, options)
    else:
        for suite in chosen:
            run(suite, options)


if __name__ == "__main__":
    main()
