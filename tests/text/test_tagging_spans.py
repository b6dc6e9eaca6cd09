import re
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skconcepts.plotting import EntityDisplay
from skconcepts.text import SequenceTagger, extract_spans, span_f1_score, span_report

# One letter a tag, so that a regular expression can find the spans.
LETTERS = {"O": "o", "B-X": "X", "I-X": "x", "B-Y": "Y", "I-Y": "y"}
TAG = st.sampled_from(list(LETTERS))
PAIRS = st.lists(st.lists(st.tuples(TAG, TAG), max_size=6), min_size=1, max_size=5)


def spans_by_pattern(rows):
    return {
        (row, *match.span(), match[0][0].upper())
        for row, tags in enumerate(rows)
        for match in re.finditer("[Xx]x*|[Yy]y*", "".join(map(LETTERS.get, tags)))
    }


@given(PAIRS)
def test_spans_and_f1_match_a_regular_expression(pairs):
    y_true, y_pred = ([[pair[side] for pair in row] for row in pairs] for side in (0, 1))
    true, predicted = spans_by_pattern(y_true), spans_by_pattern(y_pred)
    table = extract_spans(y_true, y_true)
    assert set(map(tuple, table[["row", "start", "stop", "label"]].to_numpy())) == true
    whole = extract_spans(y_true, y_true, keep_outside=True)
    assert " ".join(whole["text"]).split() == [tag for row in y_true for tag in row]
    assume(true or predicted)
    expected = 2 * len(true & predicted) / (len(true) + len(predicted))
    assert span_f1_score(y_true, y_pred) == pytest.approx(expected)


@pytest.mark.parametrize(
    "tags",
    ["I-A I-A B-A O I-C", "B-A E-A S-A O S-C", "B-A L-A U-A O U-C", "I-A E-A I-A O I-C"],
)
def test_every_scheme_reads_as_the_same_spans(tags):
    assert span_f1_score([["B-A", "I-A", "B-A", "O", "B-C"]], [tags.split()]) == 1


def test_labels_may_hold_hyphens_or_be_absent():
    table = extract_spans([["a", "b"], ["c", "d"]], [["B-art-work", "I-art-work"], ["B", "I"]])
    assert table[["label", "text"]].to_numpy().tolist() == [["art-work", "a b"], ["", "c d"]]
    assert SequenceTagger().fit([["a", "b", "c"]], [["B", "I", "O"]]).scheme_ == "bio"
    assert SequenceTagger().fit([["a", "b", "c"]], [["B", "N", "O"]]).scheme_ == "plain"


def test_report_by_hand_and_with_weights():
    y_true = [["B-A", "I-A", "B-C"], ["B-A", "O"], ["B-D"]]
    y_pred = [["B-A", "I-A", "B-A"], ["B-C", "B-C"], ["B-D"]]
    report = span_report(y_true, y_pred, sample_weight=[2, 1, 0])
    assert report.index.tolist() == ["A", "C", "micro avg"]
    np.testing.assert_allclose(
        report, [[2 / 4, 2 / 3, 4 / 7, 3], [0, 0, 0, 2], [2 / 6, 2 / 5, 4 / 11, 5]]
    )
    assert span_f1_score(y_true, y_pred, sample_weight=[2, 1, 0]) == pytest.approx(4 / 11)


def test_undefined_scores_are_nan_with_a_warning():
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(span_f1_score([["O"]], [["O"]]))
    with pytest.warns(UndefinedMetricWarning, match="'A'"):
        report = span_report([["B-A"]], [["O"]])
    np.testing.assert_array_equal(report.loc["A"], [np.nan, 0, 0, 1])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.elements.append(tag)

    def handle_data(self, data):
        self.text += [data.strip()] if data.strip() else []


def test_the_display_shows_markup_as_text():
    words, label = ["<b>&amp;", "</mark><i>", "$x$"], '"><u>'
    page = Page(EntityDisplay.from_predictions([words], [["O", f"B-{label}", "O"]])._repr_html_())
    assert page.elements == ["div", "p", "mark", "span"]
    assert page.text == [words[0], words[1], label, words[2]]


def test_the_display_follows_a_pipeline_and_counts_hidden_rows():
    split = FunctionTransformer(lambda texts: [text.split() for text in texts])
    pipeline = make_pipeline(split, SequenceTagger(random_state=0))
    pipeline.fit(["Ada left Rome"], [["B-PER", "O", "B-LOC"]])
    display = EntityDisplay.from_estimator(pipeline, ["Ada left Rome"] * 3, max_rows=1)
    assert repr(display) == "[Ada PER] left [Rome LOC]\n... and 2 more"
    assert len(set(re.findall(r"hsl\(.*?\)", display.to_html()))) == 2
    with pytest.raises(TypeError, match="ends in one"):
        EntityDisplay.from_estimator(split, ["a", "b c"])
