"""The scripts in docs/examples run, and the quickstart does what the README says."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"


def run(script, folder):
    code = f"import runpy, sys; runpy.run_path({str(script)!r}, run_name='__main__')"
    code += "; print('numba loaded:', 'numba' in sys.modules)"
    return subprocess.check_output(
        [sys.executable, "-W", "error::UserWarning", "-c", code], text=True, cwd=folder
    )


def test_quickstart_is_accurate_calibrated_and_compiles_nothing(tmp_path):
    printed = run(EXAMPLES / "quickstart.py", tmp_path)
    assert float(re.search(r"AUC\s+([\d.]+)", printed)[1]) > 0.68
    predicted, true = map(float, re.findall(r"([\d.]+)%", printed)[-2:])
    assert predicted == pytest.approx(true, rel=0.05)
    assert "numba loaded: False" in printed


def test_example_runs_and_reports(example, tmp_path):
    # conftest.py lists the examples that can run here.
    assert len(run(example, tmp_path).splitlines()) > 1
