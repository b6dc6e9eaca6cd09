"""Top-down hierarchical clustering."""

from skconcepts.cluster._divisive import DivisiveClustering

__all__ = ["DivisiveClustering"]
