import pytest

from tests.neural.pretrained_scenarios import write_tiny_model


@pytest.fixture
def tiny(tmp_path):
    """The folder of a model that takes 30 letters at a time."""
    (tmp_path / "tiny").mkdir()
    write_tiny_model(tmp_path / "tiny")
    return tmp_path / "tiny"
