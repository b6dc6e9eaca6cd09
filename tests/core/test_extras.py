import json

import pytest

from skconcepts._core.extras import import_extra


def test_an_installed_module_is_returned():
    assert import_extra("json", "plot") is json


def test_a_missing_module_names_its_extra():
    with pytest.raises(ImportError, match=r"needs not_installed.*\[plot\]"):
        import_extra("not_installed.pyplot", "plot")
