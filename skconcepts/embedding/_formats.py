"""The text and binary formats of word2vec, and GloVe's text format.

A text file has a word and its numbers on each line. word2vec's starts with a header of the number
of words and of components, and GloVe's does not. The binary format has that header, and then each
word, a space, and little-endian float32 numbers.

Nothing is allocated on the word of a header: memory grows with what has been read.
"""

import bz2
import codecs
import gzip
import lzma
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.progress import track
from skconcepts._core.validation import check_option
from skconcepts.embedding._pooling import Singles

# Words with their vectors.
Block = tuple[list[str], Singles]

FORMATS = ("auto", "word2vec", "word2vec_binary", "glove")
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_BLOCK_BYTES, _BLOCK_FLOATS = 2**20, 2**17
_MAX_COMPONENTS, _MAX_WORD_BYTES = 2**16, 2**16
_HEADER = re.compile(rb"\s*(\d{1,30})[ \t]+(\d{1,30})[ \t]*(?:\r\n|\n|\r|\Z)")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_SPACE = re.compile(r"\s", re.ASCII)
_OTHER_FILES = {
    b"\xba\x16\x4f\x2f": "a whole fastText model. Use the .vec file that comes with it",
    b"PK\x03\x04": "a zip archive. Unpack it",
    b"\x1f\x8b": "compressed with gzip. End its name in .gz",
    b"\x80": "a pickle. Export its vectors in the word2vec format",
    codecs.BOM_UTF16_LE: "in UTF-16. Save it as UTF-8",
    codecs.BOM_UTF16_BE: "in UTF-16. Save it as UTF-8",
}


def as_path(path: Any) -> Path:
    """Require the name of a file."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a str or a Path that names a file; got {path!r:.60}.")
    return Path(path).expanduser()


@dataclass
class VectorReader:
    """Reads a file of vectors, or raises a ValueError that says where it is damaged."""

    path: Path
    format: str = "auto"
    max_words: int | None = None
    encoding: str = "utf-8"
    decode_error: str = "strict"
    verbose: bool | int = False

    def read(self) -> Block:
        """Return the words and their vectors, in the order of the file."""
        words: list[str] = []
        numbers = bytearray()  # grows in place, where joining arrays would double the memory
        with _OPENERS.get(self.path.suffix.lower(), open)(self.path, "rb") as file:
            try:
                for new_words, vectors in track(self._blocks(file), self.verbose, "Loading"):
                    words += new_words
                    numbers += vectors.tobytes()
            except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
                raise ValueError(
                    f"{self.path} cannot be read past {len(words):,} words: {error}"
                ) from error
        if not words:
            raise ValueError(f"{self.path} holds no vectors.")
        return words, np.frombuffer(numbers, np.float32).reshape(len(words), -1)

    def _fault(self, place: str, problem: str) -> ValueError:
        return ValueError(f"{self.path}, {place}: {problem}.")

    def _blocks(self, file: IO[bytes]) -> Iterator[Block]:
        start = file.read(_BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
        for signature, advice in _OTHER_FILES.items():
            if start.startswith(signature):
                raise ValueError(f"{self.path} is {advice}.")
        header = None if self.format == "glove" else _HEADER.match(start)
        if header is None:
            if self.format not in ("auto", "glove"):
                raise self._fault(
                    "line 1",
                    f"a header of two numbers should come first, not {start[:40]!r}. For a file "
                    'without one, set format="glove"',
                )
            yield from self._text_blocks(file, start, 1, None, None)
            return
        n_words, width, rest = int(header[1]), int(header[2]), start[header.end() :]
        if not 1 <= width <= _MAX_COMPONENTS:
            raise self._fault(
                "line 1", f"the header gives {width:,} components, not 1 to {_MAX_COMPONENTS:,}"
            )
        if self.format == "word2vec_binary" or (self.format == "auto" and _is_binary(rest, width)):
            blocks = self._binary_blocks(file, rest, n_words, width)
        else:
            blocks = self._text_blocks(file, rest, len(header[0].splitlines()) + 1, n_words, width)
        n_read = 0
        for block in blocks:
            n_read += len(block[0])
            yield block
        if n_read < min(n_words, self.max_words or n_words):
            raise self._fault(
                "line 1",
                f"the header promises {n_words:,} words, and the file ends after {n_read:,}. If it "
                f"was cut short on purpose, set max_words={n_read}",
            )

    def _text_blocks(
        self, file: IO[bytes], data: bytes, first: int, n_words: int | None, width: int | None
    ) -> Iterator[Block]:
        n_read = 0
        while n_read != self.max_words and (lines := (data + file.readline()).splitlines()):
            filled = [
                (n, line) for n, line in enumerate(lines, first) if line and not line.isspace()
            ]
            filled = filled[: self.max_words and self.max_words - n_read]
            if n_words is not None and n_read + len(filled) > n_words:
                place = f"line {filled[n_words - n_read][0]}"
                raise self._fault(place, f"the header promises only {n_words:,} words")
            if filled:
                width = width or max(1, len(filled[0][1].split()) - 1)
                yield self._parse(filled, width)
            first, n_read, data = first + len(lines), n_read + len(filled), file.read(_BLOCK_BYTES)

    def _parse(self, lines: list[tuple[int, bytes]], width: int) -> Block:
        try:
            words, numbers = zip(*(line.split(None, 1) for _, line in lines), strict=True)
            vectors = np.loadtxt(numbers, np.float32, comments=None, ndmin=2, encoding="ascii")
            if vectors.shape[1] == width and np.isfinite(vectors).all():
                return [word.decode(self.encoding, self.decode_error) for word in words], vectors
        except ValueError:
            pass
        # Some line is damaged, or holds a word with spaces in it, as GloVe's largest files do.
        parsed = [self._parse_line(f"line {number}", line, width) for number, line in lines]
        return [word for word, _ in parsed], np.array([vector for _, vector in parsed])

    def _parse_line(self, place: str, line: bytes, width: int) -> tuple[str, Singles]:
        word, *cells = line.strip().rsplit(None, width)
        if len(cells) < width or any(map(_is_number, word.split()[1:])):
            found = len(line.split()) - 1
            raise self._fault(
                place,
                f"expected a word and {width} numbers with spaces between; found {found} values "
                f"after {line.split()[0][:40].decode(self.encoding, 'replace')!r}",
            )
        try:
            with np.errstate(over="ignore"):
                vector = np.array(list(map(float, cells)), np.float32)
            bad = None if np.isfinite(vector).all() else cells[np.isfinite(vector).argmin()]
        except ValueError:
            bad = next(cell for cell in cells if not _is_number(cell))
        if bad is not None:
            shown = bad[:40].decode(self.encoding, "replace")
            raise self._fault(place, f"{shown!r} is not a finite number")
        return self._decode(word, place), vector

    def _binary_blocks(
        self, file: IO[bytes], data: bytes, n_words: int, width: int
    ) -> Iterator[Block]:
        # The original tool ends each record with a newline, and gensim does not.
        record = re.compile(rb"\n?([^ ]{0,%d}) (.{%d})" % (_MAX_WORD_BYTES, 4 * width), re.DOTALL)
        n_read, n_wanted = 0, min(n_words, self.max_words or n_words)
        while n_read < n_wanted:
            more = file.read(_BLOCK_BYTES)
            data, position, words, numbers = data + more, 0, [], []
            while n_read < n_wanted and (found := record.match(data, position)):
                n_read, position = n_read + 1, found.end()
                words.append(self._decode(found[1], f"word {n_read}"))
                numbers.append(found[2])
            data = data[position:]
            if not words:
                if data.strip():
                    problem = f"of the {n_words:,} in the header, this one is cut short or damaged"
                    raise self._fault(f"word {n_read + 1}", problem)
                return
            vectors = np.frombuffer(b"".join(numbers), "<f4").reshape(-1, width)
            if not (finite := np.isfinite(vectors).all(axis=1)).all():
                place = f"word {n_read - len(words) + finite.argmin() + 1}"
                raise self._fault(place, "its vector holds NaN or infinity")
            yield words, vectors
        if n_read != self.max_words and (data + file.read(_BLOCK_BYTES)).strip():
            raise self._fault(f"word {n_read + 1}", f"the header promises only {n_words:,} words")

    def _decode(self, word: bytes, place: str) -> str:
        try:
            return word.decode(self.encoding, self.decode_error)
        except UnicodeDecodeError:
            problem = f"{word[:40]!r} is not {self.encoding}. Set encoding or decode_error"
            raise self._fault(place, problem) from None


def _is_number(cell: bytes) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _is_binary(records: bytes, width: int) -> bool:
    """Tell whether raw floats, which are hardly ever printable, follow the first word."""
    after_word = records.lstrip().partition(b" ")[2]
    first_line = after_word.partition(b"\n")[0]
    cells = first_line.split()[:width]
    if len(cells) == width and all(map(_is_number, cells)) and len(first_line) > 1:
        return False
    return bool(_CONTROL.search(after_word[:1024])) or not first_line[: 4 * width].isascii()


def write_vectors(path: Any, words: NDArray[Any], vectors: Singles, format: str) -> None:
    """Write to a new file beside ``path``, which then takes its place."""
    check_option("format", format, FORMATS)
    path = as_path(path)
    opener = _OPENERS.get(path.suffix.lower(), open)
    if format == "auto":
        suffix = (path if opener is open else path.with_suffix("")).suffix
        format = "word2vec_binary" if suffix.lower() == ".bin" else "word2vec"
    spellings = _spell(words)
    target = path.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: the folder {target.parent} is missing.")
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with opener(draft, "xb") as file:
            if format != "glove":
                file.write(b"%d %d\n" % vectors.shape)
            step = -(-_BLOCK_FLOATS // vectors.shape[1])
            for start in range(0, len(spellings), step):
                part = slice(start, start + step)
                file.write(_records(spellings[part], vectors[part], format))
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _spell(words: NDArray[Any]) -> list[bytes]:
    spellings = list(map(str, words.tolist()))
    if "" in spellings or _SPACE.search("".join(spellings)):
        bad = next(word for word in spellings if not word or _SPACE.search(word))
        raise ValueError(
            f"These formats cannot hold the word {bad!r:.60}, since a space ends a word in them. "
            "Use tokens without white space (such as new_york), or save the model with pickle."
        )
    if len(set(spellings)) < len(spellings):
        raise ValueError("Two tokens, such as 1 and '1', would be written alike. Use one type.")
    return [word.encode() for word in spellings]


def _records(words: list[bytes], vectors: Singles, format: str) -> bytes:
    if format == "word2vec_binary":
        rows = zip(words, vectors.astype("<f4"), strict=True)
        return b"".join([b"%s %s\n" % (word, row.tobytes()) for word, row in rows])
    line = b"%s" + b" %.9g" * vectors.shape[1] + b"\n"  # nine digits give back the same float32
    return b"".join([line % (w, *row) for w, row in zip(words, vectors.tolist(), strict=True)])
