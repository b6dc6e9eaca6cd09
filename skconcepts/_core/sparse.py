"""Sparse results, in the container that scikit-learn is set to use."""

from typing import Any

from scipy import sparse
from sklearn import get_config


def make_csr(data: Any, indices: Any, indptr: Any, shape: tuple[int, int]) -> Any:
    """Build a CSR matrix, or a CSR array under ``set_config(sparse_interface="sparray")``."""
    as_array = get_config().get("sparse_interface") == "sparray"
    return (sparse.csr_array if as_array else sparse.csr_matrix)((data, indices, indptr), shape)
