"""The package as a whole: what importing it costs, and how models are saved."""

import pickle
import subprocess
import sys

import pytest

from skconcepts import all_estimators
from skconcepts._core import base
from skconcepts.encoding import TargetEncoder


class UsersEncoder(TargetEncoder):
    pass


def loaded_by(statement):
    code = f"import sys; {statement}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_importing_the_package_loads_nothing_heavy():
    assert not loaded_by("import skconcepts") & {"numpy", "pandas", "sklearn", "numba"}


def test_an_estimator_whose_extra_is_missing_is_not_listed(monkeypatch):
    assert "TargetEncoder" in dict(all_estimators())
    monkeypatch.setattr(TargetEncoder, "_needs", ("not_installed",))
    assert "TargetEncoder" not in dict(all_estimators())


def test_a_model_from_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(base, "FORMAT_VERSION", base.FORMAT_VERSION + 1)
        saved = pickle.dumps(TargetEncoder())
    with pytest.raises(ValueError, match="Upgrade skconcepts"):
        pickle.loads(saved)


def test_a_users_subclass_pickles_as_itself():
    loaded = pickle.loads(pickle.dumps(UsersEncoder(smooth=0).fit([["a"], ["b"]], [1, 0])))
    assert type(loaded) is UsersEncoder
    assert loaded.transform([["a"]]) == 1
