import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.decomposition import NMF, LatentDirichletAllocation, TruncatedSVD
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from skconcepts.plotting import TopicDisplay
from skconcepts.text import NGramVectorizer, TextNormalizer, topic_table

TEXTS = ["The cats purr and nap", "Cats nap", "cats purr"] * 7 + [
    "Rates rise fast",
    "rates rise",
] * 5


@pytest.mark.parametrize("kind", [TruncatedSVD, NMF, LatentDirichletAllocation])
def test_each_model_finds_the_two_subjects(kind):
    features = make_pipeline(
        TextNormalizer(stop_words="english"), NGramVectorizer(weighting="count")
    )
    model = make_pipeline(features, kind(2, random_state=0), Normalizer()).fit(TEXTS)
    table = topic_table(model, n_terms=3)
    assert sorted(map(sorted, table["terms"])) == [
        ["cats", "nap", "purr"],
        ["fast", "rates", "rise"],
    ]
    assert table.equals(topic_table(model[1], features[-1], n_terms=3))
    if kind is LatentDirichletAllocation:
        assert topic_table(model)["weights"].map(sum).tolist() == pytest.approx([1, 1])


def test_weights_keep_their_sign_and_terms_are_drawn_as_written():
    model = TruncatedSVD(1).fit(np.eye(4))
    model.components_ = np.array([[0.1, -0.9, 0, 0.4]])
    terms = ["a", "$b^$", "c", "d"]
    assert topic_table(model, terms).loc[0].tolist() == [["$b^$", "d", "a"], [-0.9, 0.4, 0.1]]
    display = TopicDisplay.from_estimator(model, terms, ax=plt.subplots(2)[1][1])
    display.figure_.canvas.draw()
    assert [bar.get_width() for bar in display.axes_[0].patches] == [-0.9, 0.4, 0.1]
    assert display.axes_[0].get_yticklabels()[0].get_text() == r"\$b^\$"
    plt.close(display.figure_)


def test_errors():
    model = TruncatedSVD(1).fit(np.eye(3))
    with pytest.raises(ValueError, match="Give terms"):
        topic_table(model)
    with pytest.raises(ValueError, match="2 names"):
        topic_table(model, ["a", "b"])
    with pytest.raises(TypeError, match="topic model"):
        topic_table(NGramVectorizer().fit(TEXTS))
