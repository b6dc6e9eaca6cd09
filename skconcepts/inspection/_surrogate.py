"""LIME: a simple model of how any model behaves around one row."""

from collections.abc import Callable, Iterator
from typing import Any

from skconcepts._core.columns import Floats
from skconcepts._core.levels import Codes
from skconcepts._core.validation import check_number
from skconcepts.inspection._base import Answers, Attribution, Explainer, Plan
from skconcepts.inspection._design import Design, describe_background
from skconcepts.inspection._mixer import Mixer, Request


class LocalSurrogateExplainer(Explainer):
    """Explain each prediction by an additive model, fitted to perturbed copies of the row (LIME).

    Each copy has a random share of its features replaced: columns by the values of a background
    row, words by nothing. A feature's attribution is how much higher the output is with the
    feature kept than replaced. For a linear model that is its Shapley value, exactly.

    ``explain`` reports each surrogate's ``fidelity``: its R² on the copies, corrected for the
    terms that it fitted. Well below 1, the model is not additive around that row.

    Parameters
    ----------
    estimator : estimator or function
        The model, such as a whole Pipeline. If it is fitted, it is never refitted, and ``clone``
        keeps it. If not, ``fit`` fits a clone of it.
    response_method : str, default="auto"
        The output to explain: "predict_proba", "decision_function", "predict", "score_samples",
        or "log_odds" for those of the probability. "auto" is the first that the model has.
    target : label or int, optional
        The class to explain, or the position of one of several outputs. By default, the second
        of two classes, and among more each row's most probable one.
    text_column : str or int, optional
        A column to explain word by word. A list or Series of texts needs no such parameter.
    replace_rate : float, default=0.3
        The chance that a copy has each feature replaced. It does the work of LIME's kernel
        width: less is more local.
    max_features : int, optional
        Refit each surrogate on only this many of its strongest features; the others get 0.
    n_samples : int or "auto", default="auto"
        The copies of each row. "auto" is 3,500, or four for each term of the surrogate if that
        is more.
    n_background : int or None, default=500
        How many rows of X to keep as the background, evenly spread over the model's outputs.
        None keeps all.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the background and the copies.
    n_jobs : int, optional
        Threads that call the model.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    estimator_, response_method_, background_, background_outputs_, text_position_, words_, seed_
        As for :class:`ShapleyExplainer`.
    n_features_in_, feature_names_in_
        The columns of a table.

    References
    ----------
    Ribeiro, Singh and Guestrin (2016), "'Why should I trust you?': explaining the predictions of
    any classifier", KDD.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.naive_bayes import MultinomialNB
    >>> from sklearn.pipeline import make_pipeline
    >>> from skconcepts.inspection import LocalSurrogateExplainer
    >>> texts, y = ["a fine film", "a dull film", "fine acting", "dull plot"], [1, 0, 1, 0]
    >>> model = make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts, y)
    >>> explainer = LocalSurrogateExplainer(model, response_method="log_odds").fit(texts)
    >>> explanation = explainer.explain(["Dull, dull acting."])
    >>> explanation.row(0)["attribution"].round(2).to_dict(), explanation.fidelity.round(6)
    ({'dull': -2.2, 'acting': 0.69}, array([1.]))
    """

    def __init__(
        self,
        estimator: Any,
        *,
        response_method: str = "auto",
        target: Any = None,
        text_column: Any = None,
        replace_rate: float = 0.3,
        max_features: int | None = None,
        n_samples: int | str = "auto",
        n_background: int | None = 500,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.estimator = estimator
        self.response_method = response_method
        self.target = target
        self.text_column = text_column
        self.replace_rate = replace_rate
        self.max_features = max_features
        self.n_samples = n_samples
        self.n_background = n_background
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("replace_rate", self.replace_rate, at_least=0.01, at_most=0.9)
        check_number("max_features", self.max_features, at_least=1, integer=True, also=[None])
        check_number("n_samples", self.n_samples, at_least=12, integer=True, also=["auto"])

    def _plan(self, mixer: Mixer, predictions: Floats, chosen: Codes) -> Plan:
        settings = (None if isinstance(self.n_samples, str) else self.n_samples, self.replace_rate)
        columns = [self.background_[position] for position in mixer.plain]
        terms = self._derive(("terms", *settings), lambda: describe_background(columns, *settings))

        def design(n_words: int) -> Design:
            def build() -> Design:
                return Design(terms, n_words, *settings, self.seed_)

            # Texts come in too many lengths to keep a design for each.
            return build() if n_words else self._derive(("design", *settings), build)

        return _SurrogatePlan(mixer, design, self.max_features)


class _SurrogatePlan(Plan):
    def __init__(
        self, mixer: Mixer, design: Callable[[int], Design], max_features: int | None
    ) -> None:
        self.mixer, self.design, self.max_features = mixer, design, max_features

    def requests(self, row: int) -> Iterator[Request]:
        design = self.design(len(self.mixer.words(row)))
        yield Request(row, design.keep, design.donors, design)

    def combine(self, row: int, answers: Answers) -> Attribution:
        request, outputs = next(answers)
        return request.note.solve(outputs, self.max_features)
