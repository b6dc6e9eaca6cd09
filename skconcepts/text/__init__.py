"""Text: from raw documents to sentences, tokens, tags, entities, features and summaries."""

from skconcepts.text._readers import read_columns, read_conllu
from skconcepts.text._tagger import SequenceTagger
from skconcepts.text._tagging_spans import extract_spans, span_f1_score, span_report

__all__ = [
    "SequenceTagger",
    "extract_spans",
    "read_columns",
    "read_conllu",
    "span_f1_score",
    "span_report",
]
