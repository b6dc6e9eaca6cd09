import numpy as np
import pandas as pd
import polars as pl
import pytest

from skconcepts.fairness import FairLogisticRegression

DAYS = np.arange("2020-01-01", "2020-01-05", dtype="datetime64[D]")


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"day": DAYS}), "'day' holds dates"),
        (pl.DataFrame({"day": DAYS, "size": range(4)}), "'day' holds dates"),
        (pd.DataFrame({"size": [1, pd.NA, 2, 3]}), "contains NaN"),
        (pd.DataFrame({"size": list("abab")}), "Encode all but"),
    ],
)
def test_what_is_not_a_number_is_named(X, message):
    with pytest.raises(ValueError, match=message):
        FairLogisticRegression().fit(X, [0, 1, 0, 1], sensitive_features=list("aabb"))
