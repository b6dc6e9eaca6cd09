"""Divisive clustering beside the nearest thing: complete linkage, which merges by diameter."""

from sklearn.cluster import AgglomerativeClustering

from benchmarks._subjects import WIDE, Subject, like, numbers
from skconcepts.cluster import DivisiveClustering


def subjects():
    peer = like(AgglomerativeClustering(10, linkage="complete"), "fit", "fit_predict")
    peers = {"complete linkage": peer}
    yield Subject(DivisiveClustering(10), numbers, 800, (WIDE,), fewest=100, peers=peers)
