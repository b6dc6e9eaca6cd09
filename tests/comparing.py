"""Comparing what two estimators have learned."""

import numpy as np
from scipy import sparse


def assert_same(actual, expected, tolerance=1e-6):
    """Compare the results of each method."""
    assert actual.keys() == expected.keys()
    for name, result in actual.items():
        if sparse.issparse(result):
            assert abs(result - expected[name]).max() < tolerance / 1000, name
        elif np.asarray(result).dtype.kind == "f":
            np.testing.assert_allclose(
                result, expected[name], tolerance, tolerance / 1000, err_msg=name
            )
        else:
            np.testing.assert_array_equal(result, expected[name], err_msg=name)


def assert_same_fit(actual, expected):
    names = {name for name in vars(expected) if name.endswith("_")}
    assert names
    assert {name for name in vars(actual) if name.endswith("_")} == names
    for name in names:
        assert_alike(getattr(actual, name), getattr(expected, name), name)


def assert_alike(actual, expected, name):
    if isinstance(expected, list):
        for ours, theirs in zip(actual, expected, strict=True):
            assert_alike(ours, theirs, name)
    elif np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, 1e-6, 1e-9, err_msg=name)
    else:
        assert np.asarray(actual).tolist() == np.asarray(expected).tolist(), name
