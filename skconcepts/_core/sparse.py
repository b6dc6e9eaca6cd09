"""Sparse results, in the container that scikit-learn is set to use."""

import copy
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config

from skconcepts._core.columns import FEW_ROWS


def make_csr(data: Any, indices: Any, indptr: Any, shape: tuple[int, int]) -> Any:
    """Build a CSR matrix, or a CSR array under ``set_config(sparse_interface="sparray")``."""
    if get_config().get("sparse_interface") == "sparray":
        return sparse.csr_array((data, indices, indptr), shape)
    if shape[0] > FEW_ROWS or len(data) != indptr[-1] or max(len(data), shape[1]) >= 2**31:
        return sparse.csr_matrix((data, indices, indptr), shape)
    # The constructor's checks would outlast the rest of the work on one row.
    matrix = copy.copy(_blank_matrix(shape))
    matrix.data, matrix.indptr = data, indptr.astype(np.int32, copy=False)
    matrix.indices = indices.astype(np.int32, copy=False)
    return matrix


_blank_matrix = lru_cache(64)(sparse.csr_matrix)
