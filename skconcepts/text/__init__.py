"""Text: from raw documents to sentences, tokens, tags, entities, features and summaries."""

from skconcepts.text._normalizer import TextNormalizer
from skconcepts.text._sentences import SentenceSplitter
from skconcepts.text._summarizer import Summarizer
from skconcepts.text._tokenizer import Tokenizer
from skconcepts.text._topics import topic_table
from skconcepts.text._vectorizer import NGramVectorizer

__all__ = [
    "NGramVectorizer",
    "SentenceSplitter",
    "Summarizer",
    "TextNormalizer",
    "Tokenizer",
    "topic_table",
]
