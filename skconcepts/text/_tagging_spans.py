"""Tags such as B-PER and I-PER as spans of tokens, and how well two sets of spans agree."""

import re
import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import UndefinedMetricWarning

from skconcepts._core.columns import object_array
from skconcepts._core.levels import Codes
from skconcepts._core.validation import check_flag, check_weights
from skconcepts.text._tagging_input import Tagging, Tokens, read_tags, read_tokens

_SPAN_TAG = re.compile(r"([BIESLU])(?:-(.+))?", re.DOTALL)
# A token's place in its span, in a tagger's states.
BEGIN, INSIDE, END, SINGLE = "BIES"


class Spans(NamedTuple):
    """Span ``i`` covers ``starts[i]:stops[i]`` of all rows' tokens, end to end."""

    starts: Codes
    stops: Codes
    labels: NDArray[np.object_]

    def rows(self, offsets: Codes) -> Codes:
        """Return the row that each span lies in."""
        return offsets.searchsorted(self.starts, "right") - 1


def marks_spans(tags: NDArray[Any]) -> bool:
    """Tell whether tags are meant as spans."""
    names = {tag for tag in tags.tolist() if isinstance(tag, str)}
    prefixed = any(len(name) > 2 and name[:2] in ("B-", "I-", "S-", "U-") for name in names)
    return prefixed or {"B", "O"} <= names <= {"B", "I", "O"}


def find_spans(tagging: Tagging, name: str) -> Spans:
    """Read spans as the CoNLL scorer does: an I- tag that continues nothing starts one."""
    tags, codes, layout = tagging
    places, labels = _parse(tags, name)
    kinds = pd.factorize(labels)[0].take(codes)  # -1 outside
    opens = np.array([place in "BSU" for place in places], bool).take(codes)
    closes = np.array([place in "ESLU" for place in places], bool).take(codes)
    # Whether a span can run on from token i - 1 to token i.
    joined = np.zeros(len(kinds) + 1, bool)
    joined[1:-1] = (kinds[1:] == kinds[:-1]) & ~opens[1:] & ~closes[:-1]
    joined[layout.offsets] = False
    starts, lasts = (((kinds >= 0) & ~edge).nonzero()[0] for edge in (joined[:-1], joined[1:]))
    return Spans(starts, lasts + 1, labels.take(codes.take(starts)))


def span_states(spans: Spans, n_tokens: int) -> tuple[NDArray[np.object_], Codes]:
    """Return the states of a chain that also marks each span's end, and each token's state."""
    labels, kinds = np.unique(spans.labels, return_inverse=True)
    places = (BEGIN, INSIDE, END, SINGLE)
    names = ["O", *(f"{p}-{label}" if label else p for label in labels for p in places)]
    first = 1 + len(places) * kinds
    steps = np.zeros(n_tokens + 1, np.intp)
    steps[spans.starts] += first + 1
    steps[spans.stops] -= first + 1
    states = steps[:-1].cumsum()
    states[spans.starts] = first
    states[spans.stops - 1] = first + np.where(spans.stops - spans.starts == 1, 3, 2)
    seen = np.bincount(states, minlength=len(names)) > 0
    seen[0] = True  # so that a sentence of any length has a valid path
    return object_array(names)[seen], (seen.cumsum() - 1).take(states)


def valid_transitions(states: NDArray[np.object_]) -> NDArray[np.bool_]:
    """Tell which of ``span_states`` may follow which, with the start and the end last."""
    names = [*states, "O"]
    leaves_open = np.array([name[0] in (BEGIN, INSIDE) for name in names])
    continues = np.array([name[0] in (INSIDE, END) for name in names])
    labels = object_array([name[2:] for name in names])
    return np.where(leaves_open[:, None], continues & (labels[:, None] == labels), ~continues)


def as_bio(states: NDArray[np.object_]) -> NDArray[np.object_]:
    """Return the BIO tag of each of ``span_states``."""
    return object_array([{END: "I", SINGLE: "B"}.get(s[0], s[0]) + s[1:] for s in states])


def span_table(spans: Spans, tokens: Tokens) -> pd.DataFrame:
    """List spans with their row, their place in it and their text."""
    (offsets, documents), words = tokens.layout, tokens.columns[0]
    sentences = spans.rows(offsets)
    place = {"row": sentences}
    if documents is not None:
        rows = spans.rows(tokens.layout.row_offsets)
        place = {"row": rows, "sentence": sentences - documents[rows]}
    place |= {"start": spans.starts - offsets[sentences], "stop": spans.stops - offsets[sentences]}
    bounds = zip(spans.starts.tolist(), spans.stops.tolist(), strict=True)
    texts = object_array([" ".join(words[start:stop]) for start, stop in bounds])
    return pd.DataFrame({**place, "label": spans.labels, "text": texts})


def extract_spans(X: Any, y: Any, *, keep_outside: bool = False) -> pd.DataFrame:
    """Return a table of the spans that tags mark in sentences.

    Parameters
    ----------
    X, y : list of lists of str
        Each sentence's tokens, and its tags in BIO, IOB1, IO, BIOES or BILOU.
    keep_outside : bool, default=False
        Also list each run of O, with a missing label, so that the table holds every token.

    Returns
    -------
    DataFrame
        ``row`` is the position in X; ``start`` and ``stop`` slice the sentence's tokens; ``text``
        is the words joined by spaces. If rows are documents, ``sentence`` counts within each.

    Examples
    --------
    >>> from skconcepts.text import extract_spans
    >>> extract_spans([["to", "New", "York"]], [["O", "B-LOC", "I-LOC"]])
       row  start  stop label      text
    0    0      1     3   LOC  New York
    """
    check_flag("keep_outside", keep_outside)
    tokens, tagging = read_tokens(X), read_tags(y)
    tokens.layout.check_same(tagging.layout, "X", "y")
    found = find_spans(tagging, "y")
    if keep_outside:
        cuts = np.unique(np.concatenate([found.starts, found.stops, tokens.layout.offsets]))
        labels = np.full(len(cuts) - 1, None)
        labels[cuts.searchsorted(found.starts)] = found.labels
        found = Spans(cuts[:-1], cuts[1:], labels)
    return span_table(found, tokens)


def span_f1_score(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Return the F1 of whole spans, as in the CoNLL shared tasks.

    A predicted span is right if a true one has the same label, start and end. The result is NaN,
    with an ``UndefinedMetricWarning``, if neither side has a span.

    Parameters
    ----------
    y_true, y_pred : list of lists of str
        Each sentence's tags, in BIO, IOB1, IO, BIOES or BILOU. The two may differ in scheme.
    sample_weight : array-like of shape (n_samples,), optional
        A weight of k counts as k copies of the row.

    References
    ----------
    Tjong Kim Sang and Buchholz (2000), "Introduction to the CoNLL-2000 shared task: chunking",
    CoNLL.

    Examples
    --------
    >>> from skconcepts.text import span_f1_score
    >>> span_f1_score([["B-PER", "I-PER", "O", "B-LOC"]], [["B-PER", "O", "O", "B-LOC"]])
    0.5
    """
    _, (true, predicted, right) = _count_spans(y_true, y_pred, sample_weight)
    if not (total := true.sum() + predicted.sum()):
        message = "Span F1 is undefined, so NaN: there is no true span and no predicted one."
        warnings.warn(message, UndefinedMetricWarning, stacklevel=2)
        return np.nan
    return float(2 * right.sum() / total)


def span_report(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> pd.DataFrame:
    """Return the precision, recall, F1 and support of each label's spans, and of all together.

    A ratio with nothing to divide by is NaN, with an ``UndefinedMetricWarning``. See
    :func:`span_f1_score` for the parameters.

    Examples
    --------
    >>> from skconcepts.text import span_report
    >>> span_report([["B-PER", "I-PER", "O", "B-LOC"]], [["B-PER", "O", "O", "B-LOC"]])
               precision  recall   f1  support
    LOC              1.0     1.0  1.0      1.0
    PER              0.0     0.0  0.0      1.0
    micro avg        0.5     0.5  0.5      2.0
    """
    labels, counts = _count_spans(y_true, y_pred, sample_weight)
    true, predicted, right = np.column_stack([counts, counts.sum(axis=1)])
    with np.errstate(invalid="ignore"):
        ratios = {"precision": right / predicted, "recall": right / true}
        ratios["f1"] = 2 * right / (true + predicted)
    report = pd.DataFrame({**ratios, "support": true}, [*labels, "micro avg"])
    if blank := report.index[report.isna().any(axis=1)].tolist():
        message = f"Some figures are undefined, so NaN: {blank} lack true or predicted spans."
        warnings.warn(message, UndefinedMetricWarning, stacklevel=2)
    return report


def _count_spans(y_true: Any, y_pred: Any, sample_weight: Any) -> tuple[Any, NDArray[np.float64]]:
    """Return the labels, and the weight of each one's true, predicted and right spans."""
    truth, guess = read_tags(y_true, "y_true"), read_tags(y_pred, "y_pred")
    truth.layout.check_same(guess.layout, "y_true", "y_pred")
    offsets = truth.layout.row_offsets
    weights = check_weights(sample_weight, len(offsets) - 1)
    true, predicted = find_spans(truth, "y_true"), find_spans(guess, "y_pred")
    _, i, j = np.intersect1d(true.starts, predicted.starts, assume_unique=True, return_indices=True)
    right = i[(true.stops[i] == predicted.stops[j]) & (true.labels[i] == predicted.labels[j])]
    kinds, labels = pd.factorize(np.concatenate([true.labels, predicted.labels]), sort=True)
    rows = np.concatenate([true.rows(offsets), predicted.rows(offsets)])
    shares = np.ones(len(rows)) if weights is None else weights[rows]
    parts = slice(len(true.starts)), slice(len(true.starts), None), right
    counts = np.array([np.bincount(kinds[p], shares[p], len(labels)) for p in parts], np.float64)
    present = counts.any(axis=0)
    return labels[present], counts[:, present]


def _parse(tags: NDArray[Any], name: str) -> tuple[list[str], NDArray[np.object_]]:
    """Split each tag into its place in a span and its label, which is None for O."""
    places, labels = [], []
    for tag in tags.tolist():
        match = _SPAN_TAG.fullmatch(tag) if isinstance(tag, str) else None
        if not match and tag != "O":
            raise ValueError(
                f"{name} holds the tag {tag!r:.40}, and a span's tags are O or like B-PER and "
                "I-PER. Mend it or, if the tags are not spans, use scheme='plain'."
            )
        places.append(tag[0])
        labels.append((match[2] or "") if match else None)
    return places, object_array(labels)
