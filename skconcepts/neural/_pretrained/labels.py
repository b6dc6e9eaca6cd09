"""Labels for whole texts, for tokens and for spans."""

from collections.abc import Iterator, Mapping
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax

from skconcepts._core.columns import Floats, as_column, object_array
from skconcepts._core.targets import as_target, encode_classes, find_classes
from skconcepts.metrics import accuracy_score
from skconcepts.neural._pretrained.base import to_numpy
from skconcepts.neural._pretrained.checkpoint import Checkpoint
from skconcepts.neural._pretrained.features import run
from skconcepts.neural._pretrained.networks import TextVectors
from skconcepts.neural._pretrained.task import Task, read_truth
from skconcepts.neural._pretrained.texts import (
    as_ragged,
    distinct_texts,
    in_nfc,
    original_position,
    overlapping,
    read_documents,
)
from skconcepts.neural._rows import gather

_PREFIXES = tuple(f"{mark}-" for mark in "BIESLU")


class Classification(Task):
    """A class for each text. The logits of a long one's windows are averaged."""

    kind = "AutoModelForSequenceClassification"

    def predict_proba(self, X: Any) -> Floats:
        texts, codes = distinct_texts(X)
        logits = run(self.module, self.reader.windows(texts), self.runner).astype(np.float64)
        return (softmax(logits, axis=1) @ self.merging)[codes]

    def predict(self, X: Any) -> NDArray[Any]:
        return self.classes[self.predict_proba(X).argmax(axis=1)]

    def score(self, X: Any, y: Any, sample_weight: Any) -> float:
        self.check_labels(y)
        return accuracy_score(y, self.predict(X), sample_weight=sample_weight)

    def check_labels(self, y: Any) -> None:
        """Refuse labels that could never be predicted, which would score as mere mistakes."""
        given = encode_classes(as_target(y))[0]
        if (unknown := find_classes(self.classes, given.tolist()) < 0).any():
            raise ValueError(
                f"y holds {given[unknown].tolist()[0]!r}, and the model predicts only "
                f"{self.classes.tolist()!r:.200}. Pass labels={{the model's label: yours}}, or "
                "learn new classes with FineTunedClassifier."
            )

    def _prepare(self, checkpoint: Checkpoint) -> None:
        super()._prepare(checkpoint)
        config = self.network.config
        if config.num_labels < 2 or config.problem_type in (
            "regression",
            "multi_label_classification",
        ):
            raise ValueError(
                f"The model {checkpoint.name!r} does not choose one of several classes."
            )
        if config.pad_token_id is None:  # a decoder finds the last token by it
            config.pad_token_id = self.reader.pad = self.reader.tokenizer.eos_token_id
        self.module = TextVectors(self.network, self.reader, None)
        self.classes, codes = encode_classes(as_target(self._label_names(), "labels"), "labels")
        self.merging = np.eye(len(self.classes))[codes]


class _TokenTask(Task):
    kind = "AutoModelForTokenClassification"

    def _prepare(self, checkpoint: Checkpoint) -> None:
        super()._prepare(checkpoint)
        self.tags = self._label_names()

    def _judge(self, texts: list[str]) -> Iterator[tuple[Any, NDArray[Any], Floats]]:
        """Yield each text's encoding, with each token's likeliest tag and its probability.

        A token of a long text is judged in the window where it is furthest from an edge.
        """
        reader, encodings = self.reader, list(self.reader.encodings(texts))
        windows, places = [], []
        for row, encoding in enumerate(encodings):
            ids = encoding.ids
            reader.check_length(len(ids), reader.room, texts[row])
            spans = overlapping(len(ids), reader.room)
            cuts = [(before[1] + after[0]) // 2 for before, after in pairwise(spans)]
            for (start, stop), first, last in zip(
                spans, [0, *cuts], [*cuts, len(ids)], strict=True
            ):
                windows.append(reader.head + ids[start:stop] + reader.tail)
                places.append((row, first, last, len(reader.head) - start))
        tags = [np.empty(len(encoding), int) for encoding in encodings]
        chances = [np.empty(len(encoding)) for encoding in encodings]
        packed = as_ragged(windows)
        for batch in self.runner.batches(packed.lengths):
            with torch.inference_mode():
                logits = self.network(**reader.inputs(gather(packed, batch), self.runner)).logits
            for window, table in zip(batch, softmax(to_numpy(logits), axis=2), strict=True):
                row, first, last, shift = places[window]
                own = table[first + shift : last + shift]
                tags[row][first:last], chances[row][first:last] = own.argmax(1), own.max(1)
        return zip(encodings, tags, chances, strict=True)


class Tagging(_TokenTask):
    """A tag for each of the user's tokens: that of its first piece."""

    def predict(self, X: Any) -> NDArray[np.object_]:
        sentences = [_read_words(row) for row in as_column(X, "X")]
        texts = read_documents([" ".join(words) for words in sentences])
        result = []
        for words, (encoding, tags, _) in zip(sentences, self._judge(texts), strict=True):
            lengths = np.array([*map(len, words)], int)
            stops = (lengths + 1).cumsum() - 1
            offsets = np.array([*encoding.offsets, (np.inf, np.inf)])
            firsts = offsets[:, 1].searchsorted(stops - lengths, side="right")
            # The tokenizer drops some characters, and a word of those alone has no piece.
            has_piece = offsets[firsts, 0] < stops
            result.append(
                [
                    self.tags[tags[at]] if has else "O"
                    for at, has in zip(firsts, has_piece, strict=True)
                ]
            )
        return object_array(result)

    def score(self, X: Any, y: Any, sample_weight: Any) -> float:
        predicted = self.predict(X)
        truth, weights = read_truth(y, len(predicted), sample_weight)
        lengths = np.array([*map(len, predicted)])
        if (differs := lengths != [*map(len, truth)]).any():
            raise ValueError(f"Row {differs.argmax()} of y needs one tag for each token of X.")
        flat = ([tag for row in rows for tag in row] for rows in (truth, predicted))
        return accuracy_score(*flat, sample_weight=weights.repeat(lengths))


class Entities(_TokenTask):
    """Labelled spans of raw text, made of whole words."""

    def predict(self, X: Any) -> NDArray[np.object_]:
        given = read_documents(X)
        texts, result = [*map(in_nfc, given)], []
        for original, text, judged in zip(given, texts, self._judge(texts), strict=True):
            result.append([_entity(original, text, *span) for span in self._spans(*judged)])
        return object_array(result)

    def score(self, X: Any, y: Any, sample_weight: Any) -> float:
        predicted = self.predict(X)
        truth, weights = read_truth(y, len(predicted), sample_weight)
        pairs = list(zip(map(_span_set, truth), map(_span_set, predicted), strict=True))
        right, total = weights @ [(len(a & b), len(a) + len(b)) for a, b in pairs]
        if not total:
            raise ValueError("There is no entity to score: none is true, and none is predicted.")
        return float(2 * right / total)

    def _spans(self, encoding: Any, tags: NDArray[Any], chances: Floats) -> list[list[Any]]:
        """Join words into ``[label, start, stop, probabilities]``, in BIO, BIOES or BILOU."""
        spans: list[list[Any]] = []
        offsets, is_open = encoding.offsets, False
        for _, group in groupby(range(len(tags)), encoding.word_ids.__getitem__):
            pieces = list(group)
            tag, start, stop = (
                str(self.tags[tags[pieces[0]]]),
                offsets[pieces[0]][0],
                offsets[pieces[-1]][1],
            )
            mark, label = (tag[0], tag[2:]) if tag.startswith(_PREFIXES) else ("I", tag)
            if tag != "O":
                if not (is_open and mark in "IEL" and spans[-1][0] == label):
                    spans.append([label, start, stop, []])
                spans[-1][2] = stop
                spans[-1][3].append(chances[pieces[0]])
            is_open = tag != "O" and mark in "BI"
        return spans


def _entity(
    original: str, text: str, label: str, start: int, stop: int, chances: list[float]
) -> dict[str, Any]:
    start = stop - len(text[start:stop].lstrip())  # some tokenizers count the space before a word
    start, stop = (original_position(original, text, at) for at in (start, stop))
    span = {"start": start, "stop": stop, "label": label, "text": original[start:stop]}
    return span | {"score": float(np.mean(chances))}


def _span_set(spans: Any) -> set[tuple[Any, ...]]:
    keys = ("start", "stop", "label")
    found = {tuple(map(span.get, keys) if isinstance(span, Mapping) else span) for span in spans}
    if any(len(span) != 3 or None in span for span in found):
        raise ValueError(f"Each row of y must list its entities as {keys}; got {spans!r:.100}.")
    return found


def _read_words(row: Any) -> list[str]:
    if not isinstance(row, list | tuple | np.ndarray) or not all(isinstance(w, str) for w in row):
        raise TypeError(
            f"For task='tagging', each row of X must be a list of strings; got {row!r:.60}. Split "
            "it into tokens, or use task='entities' for raw text."
        )
    return [*map(in_nfc, row)]
