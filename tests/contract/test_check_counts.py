"""The manual's table of checks is true. Run as a module, this prints its rows."""

import re
from pathlib import Path

import sklearn
from sklearn.utils.estimator_checks import estimator_checks_generator

from tests.contract.scenario import all_scenarios

PAGE = Path(__file__).parents[2] / "docs" / "checks.md"


def count_checks():
    """The fewest in any scenario. Other tests show that each of them runs and passes."""
    counts = {}
    for scenario in all_scenarios():
        kind = type(scenario.estimator)
        estimator = scenario.estimator if scenario.checked is None else scenario.checked
        key = kind.__module__.split(".")[1], kind.__name__
        count = len(list(estimator_checks_generator(estimator)))
        counts[key] = min(count, counts.get(key, count))
    return counts


def test_the_table_has_every_estimator_and_its_count():
    text, counts = PAGE.read_text("utf-8"), count_checks()
    listed = {(a, b): int(n) for a, b, n in re.findall(r"\| (\w+) \| `(\w+)` \| (\d+) \|", text)}
    assert counts.keys() <= listed.keys()
    if f"scikit-learn {sklearn.__version__}" in text:  # other releases have other checks
        assert counts.items() <= listed.items()


if __name__ == "__main__":
    for (subpackage, name), count in sorted(count_checks().items()):
        print(f"| {subpackage} | `{name}` | {count} |")
