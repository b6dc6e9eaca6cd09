"""Word vectors, trained or read from a file, and document vectors made of them."""

from skconcepts.embedding._fasttext import FastText
from skconcepts.embedding._glove import GloVe
from skconcepts.embedding._pretrained import PretrainedVectors
from skconcepts.embedding._word2vec import Word2Vec

__all__ = ["FastText", "GloVe", "PretrainedVectors", "Word2Vec"]
