"""Models that are already trained for a task."""

import importlib
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

from numpy.typing import NDArray
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.validation import check_number, check_option, check_seed
from skconcepts.neural._pretrained.base import PretrainedModel
from skconcepts.neural._pretrained.checkpoint import Checkpoint


class _Entry(NamedTuple):
    module: str
    name: str
    model: str


_SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TASKS = {
    "sentiment": _Entry("labels", "Classification", _SST2),
    "tagging": _Entry("labels", "Tagging", "dslim/bert-base-NER"),
    "entities": _Entry("labels", "Entities", "dslim/bert-base-NER"),
    "question-answering": _Entry(
        "answers", "Answering", "distilbert/distilbert-base-cased-distilled-squad"
    ),
    "translation": _Entry("writing", "Translation", "google-t5/t5-small"),
    "summarization": _Entry("writing", "Summarization", "facebook/bart-large-cnn"),
    "generation": _Entry("writing", "Generation", "openai-community/gpt2"),
    "detection": _Entry("detection", "Detection", "facebook/detr-resnet-50"),
}
# The hub's names for them.
TASKS |= {
    "text-classification": TASKS["sentiment"],
    "token-classification": TASKS["tagging"],
    "text-generation": TASKS["generation"],
    "object-detection": TASKS["detection"],
}


def _does(task: str) -> Callable[[Any], bool]:
    return lambda self: isinstance(self.task, str) and TASKS.get(self.task) == TASKS[task]


class PretrainedPredictor(PretrainedModel):
    """Apply a Hugging Face model that is already trained for a task. ``fit`` only loads it.

    ====================  =========================  ======================================
    task                  A row of X                 A row of ``predict(X)``
    ====================  =========================  ======================================
    "sentiment"           text                       a class, from any text classifier
    "tagging"             list of tokens             a list of tags
    "entities"            text                       dicts: start, stop, label, text, score
    "question-answering"  (question, context)        a passage of the context
    "translation"         text                       text
    "summarization"       text                       text
    "generation"          text                       its continuation, or a chat reply
    "detection"           path, image or array       a dict: boxes (xyxy), labels, scores
    ====================  =========================  ======================================

    Parameters
    ----------
    task : str, default="sentiment"
        One of the above.
    model : str or path, optional
        A folder, or a name on the hub. Each task has a default, for English.
    labels : dict, optional
        Renames the model's labels, as in ``{"NEGATIVE": 0, "POSITIVE": 1}``. Classes that get the
        same name are merged.
    threshold : float, default=0.7
        The score that a detection must pass.
    prompt : str, optional
        Put before each text to be written from, as in "translate English to German: ".
    max_new_tokens : int, optional
        The most tokens written: 50 in generation, and 256 and 200 for each part that is translated
        or summarised.
    generate_options : dict, optional
        Settings of transformers' ``GenerationConfig``, such as ``num_beams`` or ``do_sample``.
    long_text : {"window", "error"}, default="window"
        Read a text that is too long in windows, or refuse it. A prompt to continue must fit.
    random_state : int, Generator or RandomState, optional
        Seeds the writing, if it is sampled.
    revision, max_length, batch_size, device, dtype, verbose
        As for :class:`PretrainedEncoder`.

    Attributes
    ----------
    classes_ : ndarray
        For "sentiment", the labels, sorted.
    source_ : dict
        Which files the model is; see :class:`PretrainedEncoder`.

    References
    ----------
    Wolf et al. (2020). Transformers: state-of-the-art natural language processing. EMNLP.

    Examples
    --------
    >>> from skconcepts.neural import PretrainedPredictor
    >>> PretrainedPredictor("sentiment").fit().predict(["A delight.", "Dull and slow."]).tolist()
    ['POSITIVE', 'NEGATIVE']
    """

    __metadata_request__score: ClassVar = {"sample_weight": True}

    def __init__(
        self,
        task: str = "sentiment",
        model: Any = None,
        *,
        revision: str | None = None,
        labels: Any = None,
        threshold: float = 0.7,
        prompt: str | None = None,
        max_new_tokens: int | None = None,
        generate_options: Any = None,
        long_text: str = "window",
        max_length: int | None = None,
        batch_size: int | str = "auto",
        device: Any = "cpu",
        dtype: str = "float32",
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self.task = task
        self.model = model
        self.revision = revision
        self.labels = labels
        self.threshold = threshold
        self.prompt = prompt
        self.max_new_tokens = max_new_tokens
        self.generate_options = generate_options
        self.long_text = long_text
        self.max_length = max_length
        self.batch_size = batch_size
        self.device = device
        self.dtype = dtype
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Load the model, and record which version it is. Classes in y must be among its own."""
        check_option("task", self.task, TASKS)
        check_number("threshold", self.threshold, at_least=0, below=1)
        check_number("max_new_tokens", self.max_new_tokens, at_least=1, integer=True, also=[None])
        check_seed(self.random_state)
        for name, kind in (("labels", dict), ("generate_options", dict), ("prompt", str)):
            if not isinstance(value := getattr(self, name), kind | None):
                raise TypeError(f"{name} must be None or a {kind.__name__}; got {value!r:.100}.")
        checkpoint = self._open(TASKS[self.task].model if self.model is None else self.model)
        task = self._loaded(checkpoint)
        if _does("sentiment")(self):
            if y is not None:
                task.check_labels(y)
            self.classes_ = task.classes
        self.source_ = checkpoint.source
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return an array with the task's output for each row."""
        return self._task().predict(X)

    @available_if(_does("sentiment"))
    def predict_proba(self, X: Any) -> NDArray[Any]:
        """Return the probability of each class in ``classes_``."""
        return self._task().predict_proba(X)

    @available_if(_does("generation"))
    def score_samples(self, X: Any) -> NDArray[Any]:
        """Return each text's log-likelihood, without ``prompt`` and without an end token."""
        return self._task().score_samples(X)

    @available_if(_does("generation"))
    def count_tokens(self, X: Any) -> NDArray[Any]:
        """Return how many tokens each log-likelihood covers, for ``PerplexityScorer``."""
        return self._task().count_tokens(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the task's usual measure, for which greater is better.

        That is accuracy for classes and tags, the F1 of whole entities, ``IoUScorer`` for boxes,
        and for text the F1 of the words shared with a reference, or with the best of a list.
        Generation without y gives the mean log-likelihood of a token.
        """
        if _does("detection")(self):
            from skconcepts.metrics import IoUScorer

            return IoUScorer(kind="boxes")(self, X, y, sample_weight=sample_weight)
        return self._task().score(X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if _does("sentiment")(self):
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags

    def _name(self) -> Any:
        """A saved predictor keeps its model, should a default ever change."""
        return self.source_["model"] if self.model is None else self.model

    def _task(self) -> Any:
        check_is_fitted(self)
        return self._loaded()

    def _load(self, checkpoint: Checkpoint) -> Any:
        entry = TASKS[self.task]
        module = importlib.import_module(f"{__package__}.{entry.module}")
        return getattr(module, entry.name)(checkpoint, self.get_params(), self._runner())
