import numpy as np
import pytest
from matplotlib.figure import Figure

from skconcepts.plotting import DecodedStatesDisplay, StateDiagramDisplay, TransitionMatrixDisplay
from skconcepts.sequence import HiddenMarkovModel, MarkovChain

P = [[0.89, 0.1, 0.01], [0, 0.5, 0.5], [1, 0, 0]]
NAMES = [r"$\oops$", "_idle", "up"]


def drawn(display):
    display.figure_.draw_without_rendering()  # fails if a name is read as a formula
    return display


def test_the_heat_map_shows_the_matrix():
    chain = MarkovChain.from_matrix(P, states=NAMES)
    display = drawn(TransitionMatrixDisplay.from_estimator(chain, ax=Figure().subplots()))
    np.testing.assert_allclose(display.image_.get_array(), P)
    assert {t.get_position(): t.get_text() for t in display.ax_.texts}[0, 2] == "1.00"


def test_the_diagram_has_an_arrow_for_each_likely_move():
    model = HiddenMarkovModel.from_parameters([1, 0, 0], P, np.eye(3), states=NAMES)
    display = drawn(StateDiagramDisplay.from_estimator(model, ax=Figure().subplots()))
    assert list(display.arrows_) == [(0, 0), (0, 1), (1, 1), (1, 2), (2, 0)]
    with pytest.raises(ValueError, match="51 states"):
        StateDiagramDisplay.from_estimator(MarkovChain.from_matrix(np.eye(51)))


@pytest.mark.parametrize(
    ("emissions", "sequence"),
    [
        ({"emissions": np.eye(3), "symbols": NAMES}, [NAMES[0], None, NAMES[1], "up", None]),
        ({"means": [0, 5, 9], "covariances": [1, 1, 1]}, [0.1, None, 5, 9, None]),
    ],
)
def test_decoded_states_colour_the_steps(emissions, sequence):
    model = HiddenMarkovModel.from_parameters([1, 0, 0], P, states=NAMES, **emissions)
    display = drawn(DecodedStatesDisplay.from_estimator(model, sequence, ax=Figure().subplots()))
    colours = display.ax_.images[0].get_array()[0]
    assert [(colour == colours[0]).all() for colour in colours] == [True, True, False, False]
    assert np.isnan(display.lines_[0].get_ydata()).tolist() == [False, True, False, False]
    assert len(display.ax_.get_legend().texts) == 3
