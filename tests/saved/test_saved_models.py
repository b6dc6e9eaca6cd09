"""Models that each release saved still open, and give the results that they gave then."""

import lzma
import pickle

import pytest

from skconcepts import __version__, all_estimators
from tests.comparing import assert_same
from tests.neural.pretrained_scenarios import write_tiny_model
from tests.saved.record import FOLDER, results_of

INSTALLED = dict(all_estimators())
FILES = sorted(FOLDER.glob("*/*.pickle.xz"))

# A wrapped scikit-learn model warns when another release of scikit-learn saved it.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def class_name(path):
    return path.name.partition(".")[0].partition("-")[0]


def load(path):
    return pickle.loads(lzma.decompress(path.read_bytes()))


def test_this_release_has_saved_every_estimator():
    assert {class_name(path) for path in FILES if path.parent.name == __version__} >= {*INSTALLED}


def test_no_saved_class_has_gone(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda module: True)  # as if with all extras
    assert set(map(class_name, FILES)) <= dict(all_estimators()).keys()


@pytest.mark.parametrize(
    "path",
    [path for path in FILES if class_name(path) in INSTALLED],
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def test_a_saved_model_gives_its_results(path, tmp_path):
    saved = load(path)
    if hasattr(saved["estimator"], "source_"):
        saved["estimator"].set_params(model=write_tiny_model(tmp_path))
    assert type(saved["estimator"]) is INSTALLED[class_name(path)]
    assert_same(results_of(saved), saved["results"], tolerance=1e-4)


def test_a_model_saved_without_its_sums_says_why_it_takes_no_more_rows():
    saved = load(FOLDER / "0.1.0" / "TargetEncoder-binary.pickle.xz")
    with pytest.raises(ValueError, match="Fit it again"):
        saved["estimator"].partial_fit(saved["X"], range(20))
