import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skconcepts.plotting import PolicyDisplay, ReturnCurveDisplay
from skconcepts.reinforcement import OnlineQLearningAgent, QLearningAgent, episodes_from_transitions


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def walker():
    return OnlineQLearningAgent("CliffWalking-v1", n_episodes=5_000, random_state=0).fit()


def test_the_curve_ends_at_the_mean_of_the_last_window(walker):
    x, y = ReturnCurveDisplay.from_estimator(walker, window=70).line_.get_data()
    assert (x[-1], y[-1]) == (5_000, pytest.approx(walker.episode_returns_[-70:].mean()))


def test_the_grid_shows_the_walk_along_a_blank_cliff(walker):
    display = PolicyDisplay.from_estimator(walker, (4, 12), action_labels="↑→↓←")
    assert "".join(text.get_text() for text in display.text_[2]) == "→" * 11 + "↓"
    assert not any(display.text_[3, 1:])
    np.testing.assert_array_equal(display.im_.get_array()[2], walker.state_values_[24:36])


@pytest.mark.parametrize("steps", [[], [StandardScaler()]])
def test_a_logs_labels_are_drawn_as_text(steps):
    log = episodes_from_transitions([(0, "$5^ off$", 1, 1, False), (1, "keep", 1, None, True)])
    agent = make_pipeline(*steps, QLearningAgent()).fit(*log)
    display = PolicyDisplay.from_estimator(agent, (1, 2))
    display.figure_.canvas.draw()
    assert [text.get_text() for text in display.text_[0]] == [r"\$5^ off\$", "keep"]


def test_states_must_fill_the_grid(walker):
    with pytest.raises(ValueError, match="do not fill"):
        PolicyDisplay.from_estimator(walker, (2, 2), states=[0, 1, 2])
