"""Exact set similarity, from raw text to deduplicated records."""

from skconcepts.similarity._deduplicator import Deduplicator
from skconcepts.similarity._linker import RecordLinker
from skconcepts.similarity._minhash import MinHashVectorizer, minhash_similarity
from skconcepts.similarity._neighbors import JaccardNeighbors
from skconcepts.similarity._pairwise import jaccard_similarity
from skconcepts.similarity._vectorizer import JaccardVectorizer

__all__ = [
    "Deduplicator",
    "JaccardNeighbors",
    "JaccardVectorizer",
    "MinHashVectorizer",
    "RecordLinker",
    "jaccard_similarity",
    "minhash_similarity",
]
