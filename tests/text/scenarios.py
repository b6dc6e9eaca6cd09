from tests.text.tagging_scenarios import SCENARIOS  # noqa: F401
