import pytest
from matplotlib.figure import Figure

from skconcepts.plotting import MatchScoreDisplay
from skconcepts.similarity import Deduplicator, RecordLinker
from tests.similarity.records import miscopied, people, with_duplicates


def heights(display):
    return [sum(bar.get_height() for bar in bars) for bars in display.ax_.containers]


def test_every_record_is_drawn_on_its_side_of_the_threshold():
    fitted = Deduplicator().fit(with_duplicates(60)[0])
    display = MatchScoreDisplay.from_estimator(fitted, ax=Figure().subplots())
    assert heights(display) == [30, 60]
    assert display.line_.get_xdata()[0] == fitted.threshold_
    linker = RecordLinker().fit(people(50)[:40])
    display = MatchScoreDisplay.from_estimator(
        linker, miscopied(people(50)), ax=Figure().subplots()
    )
    assert heights(display) == [10, 40]


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="RecordLinker without X"):
        MatchScoreDisplay.from_estimator(RecordLinker().fit(people(5)))
    with pytest.raises(ValueError, match="from 0 to 1"):
        MatchScoreDisplay.from_predictions([0.5, 2], 0.5)
