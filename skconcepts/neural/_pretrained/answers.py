"""Answers to questions, as passages of their contexts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from skconcepts._core.columns import Floats, object_array, split_columns
from skconcepts._core.tables import column_names
from skconcepts._core.texts import read_texts
from skconcepts.neural._pretrained.base import to_numpy
from skconcepts.neural._pretrained.checkpoint import Checkpoint
from skconcepts.neural._pretrained.task import Task
from skconcepts.neural._pretrained.texts import as_ragged, in_nfc, original_position, overlapping
from skconcepts.neural._rows import gather

_LONGEST_ANSWER = 30  # tokens
_COLUMNS = ("question", "context")


class Answering(Task):
    """The span with the highest start and end logits, in any window of the context."""

    kind = "AutoModelForQuestionAnswering"

    def predict(self, X: Any) -> NDArray[np.object_]:
        questions, given = _read_pairs(X)
        reader, contexts = self.reader, [*map(in_nfc, given)]
        encodings = list(reader.encodings(contexts))
        windows, types, places = [], [], []
        for row, question in enumerate(reader.ids([*map(in_nfc, questions)])):
            lead, ids = self.before + question + self.between, encodings[row].ids
            if (room := reader.limit - len(lead) - len(self.after)) < reader.limit // 4:
                raise ValueError(
                    f"The question in row {row} has {len(question):,} tokens, which leaves too few "
                    f"of the model's {reader.limit:,} for its context. Shorten it."
                )
            reader.check_length(len(ids), room, contexts[row])
            for start, stop in overlapping(len(ids), room) if ids else ():
                windows.append(lead + ids[start:stop] + self.after)
                types.append(
                    [0] * len(lead) + [self.context_type] * (stop - start + len(self.after))
                )
                places.append((row, start, slice(len(lead), len(lead) + stop - start)))

        best = [(-np.inf, 0, 0)] * len(contexts)
        packed, packed_types = as_ragged(windows), as_ragged(types)
        for batch in self.runner.batches(packed.lengths):
            inputs = reader.inputs(gather(packed, batch), self.runner)
            if self.context_type:
                inputs["token_type_ids"] = self.runner.tensor(gather(packed_types, batch).clip(0))
            with torch.inference_mode():
                output = self.network(**inputs)
            logits = to_numpy(torch.stack([output.start_logits, output.end_logits], dim=1))
            for window, pair in zip(batch, logits, strict=True):
                row, start, inside = places[window]
                score, first, last = _best_span(*pair[:, inside])
                best[row] = max(best[row], (score, start + first, start + last))
        _, firsts, lasts = zip(*best, strict=True)
        return object_array([*map(_passage, given, contexts, encodings, firsts, lasts)])

    def _prepare(self, checkpoint: Checkpoint) -> None:
        """Learn from a sample pair which special tokens go where."""
        super()._prepare(checkpoint)
        next(self.reader.encodings(["a"]))
        sample = self.reader.tokenizer("a", "a")
        ids, sides = sample["input_ids"], np.array(sample.sequence_ids())
        question, context = np.flatnonzero(sides == 0), np.flatnonzero(sides == 1)
        self.before, self.after = ids[: question[0]], ids[context[-1] + 1 :]
        self.between = ids[question[-1] + 1 : context[0]]
        has_types = getattr(self.network.config, "type_vocab_size", 0) > 1
        self.context_type = sample.encodings[0].type_ids[context[0]] if has_types else 0


def _best_span(starts: Floats, ends: Floats) -> tuple[float, int, int]:
    padded = np.r_[ends, np.full(_LONGEST_ANSWER - 1, -np.inf)]
    scores = starts[:, None] + np.lib.stride_tricks.sliding_window_view(padded, _LONGEST_ANSWER)
    first, extra = divmod(int(scores.argmax()), _LONGEST_ANSWER)
    return float(scores.max()), first, first + extra


def _passage(original: str, context: str, encoding: Any, first: int, last: int) -> str:
    """Return the text of some tokens, widened to whole words."""
    if not len(encoding):
        return ""
    words, offsets = encoding.word_ids, encoding.offsets
    first, last = words.index(words[first]), len(words) - 1 - words[::-1].index(words[last])
    ends = offsets[first][0], offsets[last][1]
    return original[slice(*(original_position(original, context, at) for at in ends))].strip()


def _read_pairs(X: Any) -> list[list[str]]:
    """Return the questions and the contexts, by name if X has those names, else by position."""
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        if not all(row.keys() >= set(_COLUMNS) for row in X):
            raise ValueError(f"Each dict of X needs the keys {_COLUMNS}.")
        X = [[row[name] for name in _COLUMNS] for row in X]
    is_flat = isinstance(X, list | tuple) and any(isinstance(row, str) for row in X)
    columns, names = [] if is_flat else split_columns(X), column_names(X) or []
    if set(names) >= set(_COLUMNS):
        columns = [columns[names.index(name)] for name in _COLUMNS]
    elif names[:1] == ["context"] or names[1:] == ["question"]:
        columns.reverse()
    if len(columns) != 2:
        raise ValueError(
            "For question answering, X must be a list of (question, context) pairs, or a table "
            "with those two columns."
        )
    return [read_texts(column) for column in columns]
