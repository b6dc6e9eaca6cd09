"""A pretrained network with a new head, trained on the user's labels."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.columns import Floats
from skconcepts._core.extras import import_extra
from skconcepts._core.validation import check_number, check_weights
from skconcepts.neural._base import NetworkClassifier, read_labels
from skconcepts.neural._pretrained.base import DEFAULT_ENCODER, IMAGE_TOKENS, PretrainedModel
from skconcepts.neural._pretrained.checkpoint import Checkpoint
from skconcepts.neural._pretrained.features import Features, run
from skconcepts.neural._rows import Sample, choose_rows, hold_out

# The probe's inverse penalty, on vectors whose mean square length is 1.
_PROBE_C = 10
_HEAD_RATE = 1e-3


class FineTunedClassifier(PretrainedModel, NetworkClassifier):
    """Classify texts or images with a pretrained model, a new head, and some layers unfrozen.

    The head starts as a logistic regression on the frozen model's vectors, so that no random head
    disturbs the layers. Then both are trained with Adam, and the best epoch is kept. X is as for
    :class:`PretrainedEncoder`.

    Parameters
    ----------
    model, revision, pooling, long_text, max_length
        As for :class:`PretrainedEncoder`. A long text is learnt from whole, by all its windows.
    unfreeze : int, "all" or list of str, default=2
        How many of the last layers to train, or the names of modules such as "encoder.layer.5".
        With 0, only the head is trained.
    learning_rate : float, default=1e-4
        Adam's rate for the unfrozen layers.
    batch_size : int or "auto", default="auto"
        Rows in each training step: 16 to 32 by default.
    max_iter : int, default=30
        The most epochs.
    early_stopping : bool, default=True
        Watch the loss on held-out rows, if there are enough, and not that on the training rows.
    validation_fraction : float, default=0.1
        The share that is held out.
    n_iter_no_change : int, default=2
    tol : float, default=0.005
        Stop after that many epochs in which the loss has not fallen by this much.
    device : str, default="cpu"
        A torch device such as "cuda", or "auto" for a GPU if there is one.
    dtype : {"float32", "float64", "float16", "bfloat16"}, default="float32"
        The precision of predictions. Training is always in float32.
    random_state : int, Generator or RandomState, optional
        Seeds the held-out rows and the batches.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    weights_ : dict of ndarray
        The head and the unfrozen layers. The rest stays in the model's files.
    source_ : dict
        Which files those are; see :class:`PretrainedEncoder`.
    pooling_ : str
        The pooling that the head was trained on.
    history_ : dict
        Each epoch's "loss", "validation_loss" and, by layer, "gradient_norm".
    n_iter_, best_iter_ : int
        The epochs run, and the one kept.

    References
    ----------
    Kumar, Raghunathan, Jones, Ma and Liang (2022). Fine-tuning can distort pretrained features and
    underperform out-of-distribution. ICLR.

    Examples
    --------
    >>> from skconcepts.neural import FineTunedClassifier
    >>> texts = ["Rain all day", "Sunny and warm", "A late goal won it", "The striker scored"]
    >>> model = FineTunedClassifier(random_state=0).fit(texts, ["weather"] * 2 + ["sport"] * 2)
    >>> model.predict(["Snow is expected", "They lost the match"]).tolist()
    ['weather', 'sport']
    """

    _largest_auto_batch = 32

    def __init__(
        self,
        model: Any = DEFAULT_ENCODER,
        *,
        revision: str | None = None,
        unfreeze: Any = 2,
        pooling: str = "auto",
        long_text: str = "window",
        max_length: int | None = None,
        learning_rate: float = 1e-4,
        batch_size: int | str = "auto",
        max_iter: int = 30,
        early_stopping: bool = True,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 2,
        tol: float = 0.005,
        device: Any = "cpu",
        dtype: str = "float32",
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self.model = model
        self.revision = revision
        self.unfreeze = unfreeze
        self.pooling = pooling
        self.long_text = long_text
        self.max_length = max_length
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.device = device
        self.dtype = dtype
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the head and the chosen layers. A row's loss is multiplied by its weight."""
        import_extra("torch", "pretrained")
        rng = self._start_fit()
        checkpoint = self._open(self.model)
        features = Features(checkpoint, self.pooling, self.max_length, self.long_text, "float32")
        for layer in _chosen_layers(features.module.network, self.unfreeze):
            layer.requires_grad_(True)
        part, codes = features.read(X)
        weights = check_weights(sample_weight, len(codes))
        self.classes_, labels = read_labels(y, len(codes), weights)
        self.source_, self.pooling_ = checkpoint.source, features.module.pooling

        parts = [part.take(codes) if features.takes_text else part, labels]
        # Images are not sorted by content, which would read each of them.
        sample, validation = choose_rows(parts if features.takes_text else [labels], weights), None
        if self.early_stopping:
            sample, validation = hold_out(sample, self.validation_fraction, rng, labels)
        self._derived |= {
            "probed": self._probe(features, parts, sample),
            "text": features.takes_text,
        }
        try:
            self._fit_network(parts, sample, rng, strata=labels, validation=validation)
        finally:
            self._forget_derived()
        return self

    def _probe(self, features: Features, parts: list[Any], sample: Sample) -> Any:
        """Return the network, with a head that is fitted to the training rows' frozen vectors."""
        import torch

        runner = self._runner()
        runner.dtype, runner.batch_size = torch.float32, "auto"
        vectors = run(
            features.module.to(runner.device), parts[0], runner, sample.rows, before_training=True
        )
        weights = None if sample.weights is None else sample.weights / sample.weights.mean()
        centre = np.average(vectors, axis=0, weights=weights)
        scale = np.sqrt(np.average(((vectors - centre) ** 2).sum(axis=1), weights=weights))
        scale = max(scale, 1e-3 * np.linalg.norm(centre))  # all rows may be alike
        with warnings.catch_warnings():  # it is only a start
            warnings.simplefilter("ignore", ConvergenceWarning)
            probe = LogisticRegression(C=_PROBE_C)
            probe.fit((vectors - centre) / scale, parts[1][sample.rows], weights)
        signs = np.array([[-0.5], [0.5]]) if len(self.classes_) == 2 else np.ones((1, 1))
        start = {"head.weight": signs * probe.coef_, "head.bias": signs[:, 0] * probe.intercept_}
        return _headed(features, start | {"centre": centre, "scale": scale})

    def _build(self) -> Any:
        return self._derived["probed"]

    def _optimizers(self, network: Any, steps_per_epoch: int) -> list[Any]:
        from skconcepts.neural._loop import Optimizer

        rates = ((network.trunk, self.learning_rate), (network.head, _HEAD_RATE))
        warmup = min(steps_per_epoch, 100)
        return [
            Optimizer(part.parameters(), rate, warmup_steps=warmup, max_norm=1.0)
            for part, rate in rates
        ]

    def _saved(self, network: Any) -> dict[str, Any]:
        trained = {name: p for name, p in network.named_parameters() if p.requires_grad}
        return trained | dict(network.named_buffers(recurse=False))

    def _chunk_size(self) -> int:
        return self._runner().tokens_at_once // (1 if self._derived["text"] else IMAGE_TOKENS)

    def _load(self, checkpoint: Checkpoint) -> tuple[Features, Any]:
        import torch

        features = Features(checkpoint, self.pooling_, self.max_length, self.long_text, self.dtype)
        network, runner = _headed(features, self.weights_).requires_grad_(False), self._runner()
        if runner.dtype == torch.float64:  # in half precision, the head stays single
            network.double()
        return features, network.to(runner.device)

    def _logits(self, X: Any) -> Floats:
        check_is_fitted(self)
        (features, network), runner = self._loaded(), self._runner()
        runner.batch_size = "auto"
        part, codes = features.read(X)
        return run(network, part, runner)[codes].astype(np.float64)


def _headed(features: Features, weights: dict[str, NDArray[Any]]) -> Any:
    """Put a head on the model, and the weights in their places."""
    import torch

    from skconcepts.neural._devices import seeded
    from skconcepts.neural._pretrained.networks import Headed

    n_classes, width = weights["head.weight"].shape
    with seeded(0):
        network = Headed(features.module, width, n_classes)
    tensors = {name: torch.tensor(array) for name, array in weights.items()}
    if unknown := network.load_state_dict(tensors, strict=False).unexpected_keys:
        raise ValueError(
            f"This release of transformers has no layer {unknown[0]!r} in the model. Install the "
            "one that it was fitted with, or fit again."
        )
    return network.eval()


def _chosen_layers(network: Any, unfreeze: Any) -> list[Any]:
    """Find the modules to train. The layers are the list of modules with the most parameters."""
    import torch

    modules = dict(network.named_modules())
    lists = [name for name, module in modules.items() if isinstance(module, torch.nn.ModuleList)]
    stack = max(
        lists, key=lambda name: sum(map(torch.numel, modules[name].parameters())), default=""
    )
    layers = list(modules[stack].children())
    if isinstance(unfreeze, list | tuple):
        if unknown := [name for name in unfreeze if name not in list(modules)]:
            raise ValueError(
                f"unfreeze names {unknown[0]!r}, which the model does not have. Its layers are "
                f"'{stack}.0' to '{stack}.{len(layers) - 1}'."
            )
        return [modules[name] for name in unfreeze]
    check_number("unfreeze", unfreeze, at_least=0, at_most=len(layers), integer=True, also=["all"])
    return [network] if unfreeze == "all" else layers[len(layers) - unfreeze :]
