"""Every public estimator passes all of scikit-learn's checks, with none excused."""

import pytest
import sklearn
from sklearn.base import clone
from sklearn.utils import estimator_checks, get_tags

from skconcepts import all_estimators
from tests.contract.scenario import all_scenarios

SCENARIOS = all_scenarios()
TRANSFORMER_CHECKS = [
    "check_transformer_get_feature_names_out",
    "check_transformer_get_feature_names_out_pandas",
    "check_set_output_transform",
    "check_set_output_transform_pandas",
    "check_global_output_transform_pandas",
    "check_set_output_transform_polars",
    "check_global_set_output_transform_polars",
]

pytestmark = pytest.mark.filterwarnings("ignore")


def checked(scenario):
    return clone(scenario.estimator if scenario.checked is None else scenario.checked)


@pytest.fixture(autouse=True)
def same_binary_labels_in_any_row_order(monkeypatch):
    """Give scikit-learn 1.6.0 the later rule for making y binary.

    Its own rule sets apart the first row's class, so its check of weights hands the two fits that
    it compares different labels, and no binary classifier can pass.
    """
    if sklearn.__version__ != "1.6.0":
        return
    enforce = estimator_checks._enforce_estimator_tags_y

    def by_least_label(estimator, y):
        tags = get_tags(estimator).classifier_tags
        if tags is None or tags.multi_class or not y.size:
            return enforce(estimator, y)
        return (y.min() + (y != y.min())).astype(y.dtype)

    monkeypatch.setattr(estimator_checks, "_enforce_estimator_tags_y", by_least_label)


def test_every_public_estimator_has_a_scenario():
    assert {type(s.estimator) for s in SCENARIOS} == {cls for _, cls in all_estimators()}


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda s: s.name)
def test_default_checks(scenario):
    results = estimator_checks.check_estimator(checked(scenario), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] != "passed"] == []
    assert len(results) >= scenario.min_checks


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda s: s.name)
def test_column_names(scenario):
    estimator_checks.check_dataframe_column_names_consistency(scenario.name, checked(scenario))


@pytest.mark.parametrize("check", TRANSFORMER_CHECKS)
@pytest.mark.parametrize(
    "scenario", [s for s in SCENARIOS if hasattr(s.estimator, "transform")], ids=lambda s: s.name
)
def test_names_and_containers_of_output(scenario, check):
    getattr(estimator_checks, check)(scenario.name, checked(scenario))
