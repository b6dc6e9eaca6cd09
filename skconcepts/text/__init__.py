"""Text: from raw documents to sentences, tokens, tags, entities, features and summaries."""

from skconcepts.text._normalizer import TextNormalizer
from skconcepts.text._readers import read_columns, read_conllu
from skconcepts.text._sentences import SentenceSplitter
from skconcepts.text._summarizer import Summarizer
from skconcepts.text._tagger import SequenceTagger
from skconcepts.text._tagging_spans import extract_spans, span_f1_score, span_report
from skconcepts.text._tokenizer import Tokenizer
from skconcepts.text._topics import topic_table
from skconcepts.text._vectorizer import NGramVectorizer

__all__ = [
    "NGramVectorizer",
    "SentenceSplitter",
    "SequenceTagger",
    "Summarizer",
    "TextNormalizer",
    "Tokenizer",
    "extract_spans",
    "read_columns",
    "read_conllu",
    "span_f1_score",
    "span_report",
    "topic_table",
]
