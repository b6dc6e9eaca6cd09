"""Markov chains, hidden Markov models and n-gram models, with one sequence a row."""

from skconcepts.sequence._chain import MarkovChain
from skconcepts.sequence._classifier import MarkovChainClassifier
from skconcepts.sequence._hmm import HiddenMarkovModel
from skconcepts.sequence._language_model import NGramLanguageModel
from skconcepts.sequence._long_table import to_sequences

__all__ = [
    "HiddenMarkovModel",
    "MarkovChain",
    "MarkovChainClassifier",
    "NGramLanguageModel",
    "to_sequences",
]
