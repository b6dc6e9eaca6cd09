import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from skconcepts.neural import AttentionClassifier, GANSynthesizer, NeuralClassifier
from skconcepts.plotting import (
    AttentionDisplay,
    GeneratedImagesDisplay,
    GradientNormDisplay,
    LossCurveDisplay,
)


def test_losses_and_gradients_are_those_of_the_history():
    network = NeuralClassifier(hidden_layer_sizes=(4, 4), tol=1, n_iter_no_change=3, random_state=0)
    pipeline = make_pipeline(network).fit(*load_wine(return_X_y=True))
    curves = LossCurveDisplay.from_estimator(pipeline, name="$^$")
    for name in ("loss", "validation_loss"):
        np.testing.assert_array_equal(curves.lines_[name].get_ydata(), network.history_[name])
    assert curves.lines_["validation_loss"].get_markevery() == [network.best_iter_ - 1]
    curves.figure_.canvas.draw()
    line = GradientNormDisplay.from_estimator(pipeline, epoch=2).line_
    assert list(line.get_xdata()) == ["hidden_1", "hidden_2", "output"]
    assert line.get_ydata()[0] == network.history_["gradient_norm"]["hidden_1"][1]
    with pytest.raises(ValueError, match="epoch"):
        GradientNormDisplay.from_estimator(network, epoch=99)
    with pytest.raises(ValueError, match="no history_"):
        LossCurveDisplay.from_estimator(LogisticRegression().fit([[0], [1]], [0, 1]))


def test_attention_is_labelled_with_the_tokens_as_they_are():
    row = ["$^$", "b", "$^$"]
    model = AttentionClassifier(tol=1, random_state=0).fit([row, ["b"]], [0, 1])
    display = AttentionDisplay.from_estimator(model, row, head=1)
    np.testing.assert_array_equal(display.im_.get_array(), model.attention([row])[0][0, 1])
    display.figure_.canvas.draw()
    assert [tick.get_text() for tick in display.ax_.get_yticklabels()][:2] == [r"\$^\$", "b"]
    with pytest.raises(ValueError, match="head"):
        AttentionDisplay.from_estimator(model, row, head=2)


def test_images_are_laid_out_row_by_row():
    gan = GANSynthesizer(hidden_layer_sizes=4, n_steps=1).fit(load_digits().images[:20])
    display = GeneratedImagesDisplay.from_estimator(gan, 5, random_state=0)
    mosaic = display.im_.get_array()
    np.testing.assert_array_equal(mosaic[9:17, 9:17], gan.sample(5, random_state=0)[4])
    assert mosaic.mask[9:, 18:].all()
    colour = GeneratedImagesDisplay(np.arange(24, dtype=np.uint8).reshape(2, 2, 2, 3)).plot()
    np.testing.assert_allclose(colour.im_.get_array()[0, 3], np.array([12, 13, 14]) / 23)
    with pytest.raises(ValueError, match="reshape flattened"):
        GeneratedImagesDisplay(np.zeros((4, 64))).plot()
