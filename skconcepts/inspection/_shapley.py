"""Shapley values of any model's raw inputs."""

from typing import Any

from skconcepts._core.columns import Floats
from skconcepts._core.levels import Codes
from skconcepts._core.validation import check_number, check_option
from skconcepts.inspection._base import Explainer, Plan
from skconcepts.inspection._coalitions import ShapleyPlan
from skconcepts.inspection._mixer import Mixer


class ShapleyExplainer(Explainer):
    """Share each prediction, less the baseline, among the row's columns or words.

    A feature's Shapley value is the mean, over all orders of the features, of how far the output
    moves when that feature is put in. A column that is left out takes its value from each row of
    the background in turn, and a word that is left out is deleted. The values of a row sum to its
    prediction less its baseline, whether they are exact or sampled.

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
    method : {"auto", "exact", "permutation"}, default="auto"
        "auto" is exact for up to 10 features, and "exact" for up to 16. Sampling still solves
        in full whatever costs less so.
    n_samples : int, default=10_000
        About how many variants of each row the model is asked about, when sampling. Each row of
        the background gets at least four orders of the features.
    n_background : int or None, default=100
        How many rows of X to keep as the background, evenly spread over the model's outputs.
        None keeps all.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the background and the orders.
    n_jobs : int, optional
        Threads that call the model.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    estimator_ : estimator or function
        The model that is explained: ``estimator`` itself, if that was fitted.
    response_method_ : str
        The output in use.
    background_ : list of ndarray
        The background, one array a column.
    background_outputs_ : ndarray of shape (n_background, n_outputs)
        The model's outputs for it. Without text, their mean is the baseline.
    text_position_ : int or None
        Which column is text.
    words_ : ndarray or None
        The words seen at fit.
    seed_ : int
        Seeds every row's orders alike, so that a result does not depend on its batch.
    n_features_in_, feature_names_in_
        The columns of a table.

    References
    ----------
    Štrumbelj and Kononenko (2014), "Explaining prediction models and individual predictions with
    feature contributions", Knowledge and Information Systems 41.

    Mitchell, Cooper, Frank and Holmes (2022), "Sampling permutations for Shapley value
    estimation", JMLR 23.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> from skconcepts.inspection import ShapleyExplainer
    >>> X, y = [[0, 0], [2, 0], [0, 2], [2, 2]], [0, 6, -2, 4]  # y = 3 a - b
    >>> explainer = ShapleyExplainer(LinearRegression().fit(X, y)).fit(X)
    >>> explainer.transform([[2, 3]]).round(6)
    array([[ 3., -2.]])
    """

    def __init__(
        self,
        estimator: Any,
        *,
        response_method: str = "auto",
        target: Any = None,
        text_column: Any = None,
        method: str = "auto",
        n_samples: int = 10_000,
        n_background: int | None = 100,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.estimator = estimator
        self.response_method = response_method
        self.target = target
        self.text_column = text_column
        self.method = method
        self.n_samples = n_samples
        self.n_background = n_background
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_option("method", self.method, ["auto", "exact", "permutation"])
        check_number("n_samples", self.n_samples, at_least=1, at_most=10**8, integer=True)

    def _plan(self, mixer: Mixer, predictions: Floats, chosen: Codes) -> Plan:
        settings = (self.method, self.n_samples, self.seed_)
        return ShapleyPlan(mixer, predictions, self.background_outputs_, chosen, *settings)
