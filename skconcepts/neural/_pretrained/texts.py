"""Text as a model's token ids, in windows that it can take. No token is ever dropped."""

import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.columns import object_array
from skconcepts._core.ragged import Ragged
from skconcepts._core.texts import in_batches, read_texts
from skconcepts.neural._pretrained.checkpoint import Checkpoint
from skconcepts.neural._rows import PAD, Rows

# For a model that states no length of its own. Tokenizers write 1e30 for that.
_USUAL_LENGTH, _NO_LIMIT = 512, 10**9


def in_nfc(text: str) -> str:
    """Compose accents, as in the text that models learn from. A lone surrogate becomes "?"."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def original_position(text: str, composed: str, position: int) -> int:
    """Translate a position in ``in_nfc(text)`` to one in the text as it was given."""
    if text == composed:
        return position
    return bisect_right(range(len(text) + 1), position, key=lambda at: len(in_nfc(text[:at]))) - 1


def read_documents(X: Any) -> list[str]:
    """Return at least one text."""
    if not (texts := read_texts(X)):
        raise ValueError("X has 0 samples while a minimum of 1 is required.")
    return texts


def distinct_texts(X: Any) -> tuple[list[str], Rows]:
    """Return each text once, in NFC, and each row's position among those."""
    codes, texts = pd.factorize(object_array([*map(in_nfc, read_documents(X))]))
    return texts.tolist(), codes


def as_ragged(rows: Sequence[Sequence[int]]) -> Ragged:
    """Pack lists of ids."""
    ids = Ragged.from_rows(rows)
    return Ragged(ids.values.astype(np.int32), ids.offsets)


def overlapping(n_tokens: int, room: int) -> list[tuple[int, int]]:
    """Return windows that cover the tokens, each sharing at least a third with the next."""
    count = -(-max(0, n_tokens - room) // max(1, 2 * room // 3)) + 1
    starts = np.linspace(0, max(0, n_tokens - room), count).round().astype(int).tolist()
    return [(start, min(start + room, n_tokens)) for start in starts]


class TextReader:
    """A tokenizer, and the most tokens that its model takes: ``limit``, or ``room`` of text."""

    def __init__(self, checkpoint: Checkpoint, max_length: int | None, long_text: str) -> None:
        self.tokenizer, self.long_text = checkpoint.tokenizer(), long_text
        positions = getattr(checkpoint.config, "max_position_embeddings", None)
        most = min(
            n for n in (self.tokenizer.model_max_length, positions, _NO_LIMIT) if n and n > 0
        )
        if max_length is not None and max_length > most:
            raise ValueError(f"max_length is {max_length:,}, and the model takes {most:,} tokens.")
        trained = checkpoint.read("sentence_bert_config.json").get("max_seq_length") or most
        self.limit = int(max_length or min(trained if trained < _NO_LIMIT else _USUAL_LENGTH, most))
        self.pad = self.tokenizer.pad_token_id or 0

        sample = self.tokenizer("a", return_special_tokens_mask=True)
        inner = np.flatnonzero(np.logical_not(sample["special_tokens_mask"]))
        self.head, self.tail = sample["input_ids"][: inner[0]], sample["input_ids"][inner[-1] + 1 :]
        self.room = self.limit - len(self.head) - len(self.tail)

    def ids(self, texts: Sequence[str]) -> Iterator[list[int]]:
        """Yield each text's ids, with no special token added."""
        for some in in_batches(texts):
            yield from self._encode(some)["input_ids"]

    def encodings(self, texts: Sequence[str]) -> Iterator[Any]:
        """Yield each text's ``ids``, with their ``offsets`` in it and their ``word_ids``."""
        if not self.tokenizer.is_fast:
            raise ValueError("This task needs a model whose tokenizer gives tokens' positions.")
        for some in in_batches(texts):
            yield from self._encode(some).encodings

    def check_length(self, n_tokens: int, room: int, text: str) -> None:
        """Refuse a text that would need windows, if the user has asked for that."""
        if n_tokens > room and self.long_text == "error":
            raise ValueError(
                f"The text {text[:40]!r}... has {n_tokens:,} tokens, and the model has room for "
                f"{room:,}. Split it, or set long_text='window'."
            )

    def windows(self, texts: Sequence[str]) -> Ragged:
        """Return each text as windows of equal length, which start ``limit`` ids apart."""
        rows = []
        for text, ids in zip(texts, self.ids(texts), strict=True):
            self.check_length(len(ids), self.room, text)
            count, row = max(1, -(-len(ids) // self.room)), list[int]()
            for start, stop in pairwise(len(ids) * at // count for at in range(count + 1)):
                row += [PAD] * (-len(row) % self.limit) + self.head + ids[start:stop] + self.tail
            # A model with no special tokens needs something to read in an empty text.
            rows.append(np.array(row or [self.tokenizer.eos_token_id or self.pad], np.int32))
        return Ragged.from_lengths(np.concatenate(rows), np.array([*map(len, rows)]))

    def inputs(self, table: NDArray[Any], runner: Any) -> dict[str, Any]:
        """Turn ids that are filled up with ``PAD`` into a network's arguments."""
        return {
            "input_ids": runner.tensor(np.where(table == PAD, self.pad, table)),
            "attention_mask": runner.tensor((table != PAD).astype(np.int64)),
        }

    def _encode(self, texts: Sequence[str]) -> Any:
        return self.tokenizer(
            list(texts),
            add_special_tokens=False,
            return_attention_mask=False,
            return_token_type_ids=False,
            verbose=False,
        )
