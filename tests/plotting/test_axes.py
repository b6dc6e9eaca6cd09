import pytest
from matplotlib import pyplot

from skconcepts.plotting._axes import get_axes, literal


def test_axes_are_made_or_reused():
    ax = get_axes(figsize=(3, 2))
    assert get_axes(ax) is ax
    assert ax.figure.get_size_inches().tolist() == [3, 2]
    pyplot.close(ax.figure)


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("text", [r"$\nosuch{$", "$5 to $10", "_id", r"a\$b$"])
def test_users_text_is_drawn_and_reaches_the_legend(text):
    ax = get_axes()
    ax.plot([0, 1], label=literal(text))
    (entry,) = ax.legend().get_texts()
    ax.figure.canvas.draw()
    shown, is_formula = entry._preprocess_math(entry.get_text())
    assert (shown.lstrip("\N{ZERO WIDTH SPACE}"), is_formula) == (text, False)
    pyplot.close(ax.figure)
