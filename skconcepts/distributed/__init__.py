"""Fitting and predicting on Dask DataFrames, one partition at a time. Needs the ``dask`` extra."""

from skconcepts.distributed._downsample import downsample
from skconcepts.distributed._fitting import fit, fit_transform
from skconcepts.distributed._output import predict, transform

__all__ = ["downsample", "fit", "fit_transform", "predict", "transform"]
