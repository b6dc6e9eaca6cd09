"""Texts or images as a pretrained network's vectors."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.validation import check_dense_size, check_flag
from skconcepts.neural._pretrained.base import DEFAULT_ENCODER, PretrainedModel
from skconcepts.neural._pretrained.checkpoint import Checkpoint
from skconcepts.neural._pretrained.features import Features, run


class PretrainedEncoder(TransformerMixin, PretrainedModel):
    """Turn each text or image into a vector, with a pretrained Hugging Face model.

    For a text model, X is a list or column of strings; a missing one is empty. For an image model,
    it holds paths, Pillow images or arrays. Nothing is learnt from X, so nothing can leak.

    Parameters
    ----------
    model : str or path, default="sentence-transformers/all-MiniLM-L6-v2"
        A folder, or a name on the hub. Its weights must be safetensors, and no code of its own is
        ever run.
    revision : str, optional
        A branch, tag or commit on the hub.
    pooling : {"auto", "mean", "cls", "max", "last"}, default="auto"
        How the vectors of tokens or patches become one. "auto" is what a sentence-transformers
        model was trained with, the class token of a vision transformer, and otherwise the mean.
    normalize : bool, default=False
        Scale each vector to length 1, so that a dot product is a cosine.
    prefix : str, default=""
        Put before each text, for models that expect one, such as E5's "query: ".
    long_text : {"window", "error"}, default="window"
        A text that is too long is cut into equal windows, whose vectors are averaged; or refused.
    max_length : int, optional
        The tokens in a window. By default, as many as the model was made for.
    batch_size : int or "auto", default="auto"
        Rows in each pass. "auto" takes more of them the shorter they are.
    device : str, default="cpu"
        A torch device such as "cuda", or "auto" for a GPU if there is one.
    dtype : {"float32", "float64", "float16", "bfloat16"}, default="float32"
        The network's precision. The last two are for GPUs, and give float32 vectors.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    source_ : dict
        The "model", its "commit" on the hub, and a SHA-256 of each of its "files". A saved
        estimator holds this in place of the weights, and refuses files that differ.
    n_components_ : int
        The length of a vector.

    References
    ----------
    Reimers and Gurevych (2019). Sentence-BERT: sentence embeddings using Siamese BERT-networks.

    Examples
    --------
    >>> from skconcepts.neural import PretrainedEncoder
    >>> texts = ["My card was stolen", "A thief took my wallet", "What is the exchange rate?"]
    >>> vectors = PretrainedEncoder(normalize=True).fit_transform(texts)
    >>> print(vectors.shape, vectors[0] @ vectors[1] > vectors[0] @ vectors[2])
    (3, 384) True
    """

    def __init__(
        self,
        model: Any = DEFAULT_ENCODER,
        *,
        revision: str | None = None,
        pooling: str = "auto",
        normalize: bool = False,
        prefix: str = "",
        long_text: str = "window",
        max_length: int | None = None,
        batch_size: int | str = "auto",
        device: Any = "cpu",
        dtype: str = "float32",
        verbose: bool | int = False,
    ) -> None:
        self.model = model
        self.revision = revision
        self.pooling = pooling
        self.normalize = normalize
        self.prefix = prefix
        self.long_text = long_text
        self.max_length = max_length
        self.batch_size = batch_size
        self.device = device
        self.dtype = dtype
        self.verbose = verbose

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Load the model, and record which version it is. X and y are not used."""
        check_flag("normalize", self.normalize)
        if not isinstance(self.prefix, str):
            raise TypeError(f"prefix must be a string; got {self.prefix!r}.")
        checkpoint = self._open(self.model)
        features, runner = self._loaded(checkpoint), self._runner()
        runner.verbose = False
        self.n_components_ = run(features.module, features.sample(), runner).shape[1]
        self.source_ = checkpoint.source
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        """Return the vectors, in the shape (n_rows, n_components_)."""
        check_is_fitted(self)
        features = self._loaded()
        part, codes = features.read(X, self.prefix)
        check_dense_size(len(codes), self.n_components_, "Transform fewer rows at a time.")
        vectors = run(features.module, part, self._runner())
        if self.normalize:
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
            vectors /= np.where(lengths > 0, lengths, 1)
        return vectors if len(vectors) == len(codes) else vectors[codes]

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return "pretrainedencoder0" and so on."""
        check_is_fitted(self)
        return np.array([f"pretrainedencoder{at}" for at in range(self.n_components_)], object)

    def _load(self, checkpoint: Checkpoint) -> Features:
        features = Features(checkpoint, self.pooling, self.max_length, self.long_text, self.dtype)
        features.module.to(self._runner().device)
        return features
