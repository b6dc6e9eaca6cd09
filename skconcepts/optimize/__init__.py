"""Search and optimisation: evolution, tours, bin packing and Eulerian paths."""

from skconcepts.optimize._bins import BinPacker
from skconcepts.optimize._euler import EulerianPath, eulerian_path
from skconcepts.optimize._evolve import evolve
from skconcepts.optimize._tour import TourOptimizer

__all__ = ["BinPacker", "EulerianPath", "TourOptimizer", "eulerian_path", "evolve"]
