"""Annotated corpora become tables with a row for each sentence, and a list in each cell."""

import gzip
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd

from skconcepts._core.columns import object_array

_CONLLU_FIELDS = ("form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_DOCUMENT_MARK = "-DOCSTART-"


def read_conllu(source: Any, *, encoding: str = "utf-8-sig") -> pd.DataFrame:
    """Read a CoNLL-U file, the format of Universal Dependencies.

    Words are kept; multiword tokens (ID ``3-4``) and empty nodes (``8.1``) are left out. A field
    that is not given stays ``"_"``.

    Parameters
    ----------
    source : path or open text file
        A name that ends in ``.gz`` is decompressed.
    encoding : str, default="utf-8-sig"
        UTF-8, with or without a byte order mark.

    Returns
    -------
    DataFrame
        A row for each sentence. ``form``, ``lemma``, ``upos``, ``xpos``, ``feats``, ``head``,
        ``deprel``, ``deps`` and ``misc`` hold a list with an entry for each word: a string, but
        for ``head``, which is an integer or None. ``sent_id`` and ``text`` come from the comments,
        and ``document`` and ``paragraph`` count ``newdoc`` and ``newpar`` from 0.

    Examples
    --------
    >>> from io import StringIO
    >>> from skconcepts.text import read_conllu
    >>> lines = ["# text = Go home", "1 Go go VERB VB _ 0 root _ _", "2 home home ADV RB _ 1 _ _ _"]
    >>> file = StringIO("\\n".join([lines[0], *(line.replace(" ", "\\t") for line in lines[1:])]))
    >>> read_conllu(file)[["text", "form", "upos", "head"]]
          text        form         upos    head
    0  Go home  [Go, home]  [VERB, ADV]  [0, 1]
    """
    sentences: list[list[list[Any]]] = []
    notes = []
    comments: dict[str, str] = {}
    document = paragraph = 0
    with _open(source, encoding) as file:
        for first_line, lines in _blocks(file):
            words = _conllu_words(lines, first_line, comments)
            if not words:
                continue
            new_document = "newdoc" in comments or "newdoc id" in comments
            new_paragraph = new_document or "newpar" in comments or "newpar id" in comments
            if sentences:
                document, paragraph = document + new_document, paragraph + new_paragraph
            sentences.append(list(map(list, zip(*words, strict=True)))[1:])
            notes.append((comments.get("sent_id"), comments.get("text"), document, paragraph))
            comments = {}
    table = _table(sentences, _CONLLU_FIELDS)
    return table.join(pd.DataFrame(notes, columns=["sent_id", "text", "document", "paragraph"]))


def read_columns(
    source: Any,
    names: Sequence[str] | None = None,
    *,
    separator: str | None = None,
    comment: str | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """Read a file with a token on each line and a blank line after each sentence, as in CoNLL.

    Nothing is quoted or missing: ``"``, ``#`` and ``NA`` are tokens like any other. ``-DOCSTART-``
    lines are left out.

    Parameters
    ----------
    source : path or open text file
        A name that ends in ``.gz`` is decompressed.
    names : list of str, optional
        A name for each column. By default they are numbered from 0.
    separator : str, optional
        What stands between columns. By default tabs or, on a line that has none, spaces.
    comment : str, optional
        Leave out the lines that start with this, such as ``"# "``.
    encoding : str, default="utf-8-sig"
        UTF-8, with or without a byte order mark.

    Returns
    -------
    DataFrame
        A row for each sentence, and in each cell a list with a string for each token.

    Examples
    --------
    >>> from io import StringIO
    >>> from skconcepts.text import read_columns
    >>> read_columns(StringIO("Ada B-PER\\nwrote O\\n\\nParis B-LOC\\n"), ["word", "entity"])
               word      entity
    0  [Ada, wrote]  [B-PER, O]
    1       [Paris]     [B-LOC]
    """
    if names is not None and (isinstance(names, str) or len(set(names)) != len(names)):
        raise ValueError(f"names must be a list of distinct names, one a column; got {names!r}.")
    for name, value in (("separator", separator), ("comment", comment)):
        if value is not None and not (isinstance(value, str) and value):
            raise ValueError(f"{name} must be None or a string that is not empty; got {value!r}.")
    sentences, width = [], None if names is None else len(names)
    skipped = (_DOCUMENT_MARK, comment or _DOCUMENT_MARK)
    with _open(source, encoding) as file:
        for first_line, lines in _blocks(file):
            tokens = []
            for number, line in enumerate(lines, first_line):
                if line.startswith(skipped):
                    continue
                fields = _split(line, separator)
                width = width or len(fields)
                if len(fields) != width:
                    raise ValueError(
                        f"Line {number} has {len(fields)} column(s), where "
                        f"{'the first token has' if names is None else 'names has'} {width}: "
                        f"{line!r:.80}. Mend the line, or set separator= or comment=."
                    )
                tokens.append(fields)
            if tokens:
                sentences.append(list(map(list, zip(*tokens, strict=True))))
    if width == 1 and names is None:
        raise ValueError(
            f"Every line is one column, as is {sentences[0][0][0]!r:.60}. Give the separator= or, "
            "if the file holds only words, names=['word']."
        )
    return _table(sentences, range(width or 0) if names is None else names)


@contextmanager
def _open(source: Any, encoding: str) -> Iterator[Iterable[str]]:
    try:
        if isinstance(source, str | os.PathLike):
            opener: Any = gzip.open if os.fspath(source).endswith(".gz") else open
            with opener(source, "rt", encoding=encoding) as file:
                yield file
        elif hasattr(source, "read") and isinstance(source.read(0), str):
            yield source
        else:
            raise TypeError(f"source must be a path or a file open as text; got {source!r:.60}.")
    except UnicodeError as error:
        raise ValueError(f"Cannot decode the file: {error}. Give its encoding=.") from None


def _blocks(file: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield each run of lines that are not blank, with the number of its first."""
    lines: list[str] = []
    number = 0
    for number, line in enumerate(file, 1):
        if "\0" in line:
            raise ValueError(f"Line {number} holds a NUL, as UTF-16 does. Give the encoding=.")
        if line := line.strip(" \t\r\n\ufeff"):
            lines.append(line)
        elif lines:
            yield number - len(lines), lines
            lines = []
    if lines:
        yield number + 1 - len(lines), lines


def _split(line: str, separator: str | None) -> list[str]:
    if separator is None and "\t" not in line:
        # Not ``split()``, which would also cut a token at a no-break space.
        return [field for field in line.split(" ") if field]
    fields = line.split(separator or "\t")
    return [field.strip(" ") for field in fields] if " " in line else fields


def _conllu_words(lines: list[str], first_line: int, comments: dict[str, str]) -> list[list[Any]]:
    """Return the fields of a sentence's words, and add its comments to ``comments``."""
    words: list[list[Any]] = []
    for number, line in enumerate(lines, first_line):
        if line[0] == "#":
            key, _, value = line[1:].partition("=")
            comments[key.strip()] = value.strip()
            continue
        fields: list[Any] = line.split("\t")
        if len(fields) != 10:
            raise ValueError(
                f"Line {number} has {len(fields)} tab-separated field(s), and CoNLL-U has 10: "
                f"{line!r:.80}. For other layouts, use read_columns."
            )
        if "-" in fields[0] or "." in fields[0]:
            continue
        if fields[0] != str(len(words) + 1):
            raise ValueError(
                f"Line {number} has the ID {fields[0]!r:.20}, where {len(words) + 1} is due. A "
                "sentence's words count from 1, and a blank line ends it."
            )
        if not (fields[6].isdecimal() or fields[6] == "_"):
            raise ValueError(f"Line {number} has the HEAD {fields[6]!r:.20}: not a number or _.")
        fields[6] = None if fields[6] == "_" else int(fields[6])
        words.append(fields)
    return words


def _table(sentences: list[list[list[Any]]], names: Sequence[Any]) -> pd.DataFrame:
    if not sentences:
        raise ValueError("The file holds no sentence.")
    columns = map(object_array, zip(*sentences, strict=True))
    return pd.DataFrame(dict(zip(names, columns, strict=True)))
