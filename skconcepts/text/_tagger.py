"""One trainable tagger for parts of speech, chunks and named entities."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from skconcepts._core.base import Estimator
from skconcepts._core.levels import Codes, check_kinds, kinds_of
from skconcepts._core.progress import track
from skconcepts._core.tables import check_columns, forget_columns, input_names
from skconcepts._core.targets import find_classes
from skconcepts._core.validation import check_number, check_option, check_weights, make_rng
from skconcepts.text import _tagging_spans as spans
from skconcepts.text._batches import batches
from skconcepts.text._tagging_chain import Chain, train
from skconcepts.text._tagging_features import (
    BATCH_TOKENS,
    FeatureIndex,
    hash_features,
    make_templates,
    number_features,
)
from skconcepts.text._tagging_input import Tagging, Tokens, read_tags, read_tokens

MAX_STATES, MAX_WINDOW = 2000, 10
# O is so common that equal margins would give up recall for precision.
_OUTSIDE_MARGIN = 0.1


class SequenceTagger(TransformerMixin, Estimator):
    """Give each token of a sentence a tag: its part of speech, its chunk or its entity.

    A linear chain scores a sentence's tags by each token's features (its spelling, and that of
    its neighbours) and by each pair of adjacent tags, and Viterbi finds the best. It is trained by
    the averaged structured perceptron, with a margin and dropout.

    Each row of X is a sentence: a list of words, or of tuples ``(word, extra, ...)``. X may also
    be a table with a list in each cell, whose first column holds the words. Each row of y is a list
    with a tag for each token. A row may instead be a document, a list of such lists.

    Parameters
    ----------
    scheme : {"auto", "bio", "plain"}, default="auto"
        Under "bio", tags mark spans. They are read in BIO, IOB1, IO, BIOES or BILOU, and predicted
        as valid BIO. Under "plain" they are any labels. "auto" looks for prefixes such as ``B-``.
    window : int, default=2
        How many tokens on each side the features reach.
    n_epochs : int, default=10
        Passes over the sentences.
    margin : float, default=40
        The lead that the true tags must have, for each token that a rival gets wrong, in units of
        one update. A token outside any span counts a tenth. 0 is the plain perceptron.
    dropout : float, default=0.1
        The share of each token's features that is hidden at each pass, so that the rest learn to
        tag words that were never seen.
    random_state : int, Generator or RandomState, optional
        Seeds the order of the sentences and the dropout.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    tags_ : ndarray of shape (n_tags,)
        The sorted tags that can be predicted.
    scheme_ : {"bio", "plain"}
        How the tags were read.
    states_ : ndarray of shape (n_states,)
        The chain's states: the tags or, under "bio", tags that also mark a span's end (BIOES).
    transitions_ : ndarray of shape (n_states + 1, n_states + 1)
        The score of each move from row to column, and -inf if it is invalid. The last row is the
        start of a sentence, and the last column its end.
    templates_ : ndarray of shape (n_templates, 3, 2)
        The kinds of feature, each as up to three (attribute, offset) terms.
    feature_keys_ : ndarray of shape (n_features,)
        The 64-bit hash of each feature that has weights.
    coef_ : ndarray of shape (n_features, n_states)
        Those weights.
    n_token_columns_ : int
        1 for the words, plus the number of extra columns.
    n_features_in_ : int
        The width of X, if it was a table.
    feature_names_in_ : ndarray of str
        Its columns' names, if it had any.

    References
    ----------
    Collins (2002), "Discriminative training methods for hidden Markov models: theory and
    experiments with perceptron algorithms", EMNLP.

    Examples
    --------
    >>> from skconcepts.text import SequenceTagger
    >>> X = [["Ada", "Byron", "lives", "in", "London"], ["in", "Paris", "lives", "Emmy"]]
    >>> y = [["B-PER", "I-PER", "O", "O", "B-LOC"], ["O", "B-LOC", "O", "B-PER"]]
    >>> tagger = SequenceTagger(random_state=0).fit(X, y)
    >>> tagger.predict([["Emmy", "lives", "in", "Rome"]])[0]
    ['B-PER', 'O', 'O', 'B-LOC']
    >>> tagger.predict_spans([["Ada", "Lovelace", "lives", "in", "Rome"]])
       row  start  stop label          text
    0    0      0     2   PER  Ada Lovelace
    1    0      4     5   LOC          Rome
    """

    __metadata_request__score: ClassVar = {"sample_weight": True}

    def __init__(
        self,
        *,
        scheme: str = "auto",
        window: int = 2,
        n_epochs: int = 10,
        margin: float = 40.0,
        dropout: float = 0.1,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self.scheme = scheme
        self.window = window
        self.n_epochs = n_epochs
        self.margin = margin
        self.dropout = dropout
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from sentences, and a list of tags for each."""
        check_option("scheme", self.scheme, ["auto", "bio", "plain"])
        check_number("window", self.window, at_least=0, at_most=MAX_WINDOW, integer=True)
        check_number("n_epochs", self.n_epochs, at_least=1, integer=True)
        check_number("margin", self.margin, at_least=0)
        check_number("dropout", self.dropout, at_least=0, below=1)
        rng = make_rng(self.random_state)
        (columns, layout, is_table), tagging = read_tokens(X), read_tags(y)
        layout.check_same(tagging.layout, "X", "y")
        tags, truth, _ = tagging
        if not len(tags):
            raise ValueError("X holds no token: every sentence is empty or missing.")
        is_bio = self.scheme == "bio" or (self.scheme == "auto" and spans.marks_spans(tags))
        states = tags
        if is_bio:
            states, truth = spans.span_states(spans.find_spans(tagging, "y"), len(truth))
        if len(states) > MAX_STATES:
            raise ValueError(
                f"The tags of y need {len(states):,} states, and the limit is {MAX_STATES:,}. "
                "Check that X holds the words and y the tags, or merge rare tags."
            )
        allowed = spans.valid_transitions(states) if is_bio else np.ones([len(tags) + 1] * 2, bool)

        templates = make_templates(len(columns) - 1, int(self.window))
        features, keys = number_features(columns, layout.offsets, templates)
        epochs = track(range(self.n_epochs), self.verbose, "Epochs")
        margins = np.full(len(states), float(self.margin))
        if is_bio:
            margins[0] *= _OUTSIDE_MARGIN
        options = margins, float(self.dropout), rng
        used, coef, transitions = train(features, truth, allowed, epochs, *options)

        if is_table:
            check_columns(self, X, reset=True)
        else:
            forget_columns(self)
        self.scheme_, self.states_ = "bio" if is_bio else "plain", states
        self.tags_ = np.unique(spans.as_bio(states)) if is_bio else tags
        self.templates_, self.n_token_columns_ = templates, len(columns)
        self.feature_keys_, self.coef_ = keys[used - 1], coef
        self.transitions_ = transitions
        self._forget_derived()
        return self

    def predict(self, X: Any) -> NDArray[np.object_]:
        """Return an array with a list of tags for each sentence."""
        return self._tag(self._read(X))

    def predict_spans(self, X: Any) -> pd.DataFrame:
        """Return a table of the spans in X with their text, as :func:`extract_spans` does."""
        tokens = self._read(X)
        if self.scheme_ != "bio":
            raise ValueError(
                f"This tagger was fitted on plain tags, such as {self.tags_[0]!r}, which mark no "
                "spans. Use predict, or fit it on tags such as B-PER and I-PER."
            )
        path = Tagging(self.states_, self._decode(tokens), tokens.layout)
        return spans.span_table(spans.find_spans(path, "states_"), tokens)

    def transform(self, X: Any) -> NDArray[np.object_]:
        """Return a table of lists: the columns of X and then the tags, for another tagger."""
        tokens = self._read(X)
        # Empty sentences do not show their columns.
        columns = tokens.columns if tokens.columns[0] else [[]] * self.n_token_columns_
        return np.column_stack([*map(tokens.layout.as_rows, columns), self._tag(tokens)])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the F1 of whole spans or, for plain tags, the share of tokens tagged right."""
        tokens, (tags, codes, layout) = self._read(X), read_tags(y)
        tokens.layout.check_same(layout, "X", "y")
        if self.scheme_ == "bio":
            return spans.span_f1_score(y, self._tag(tokens), sample_weight=sample_weight)
        lengths = np.diff(layout.row_offsets)
        weights = check_weights(sample_weight, len(lengths))
        shares = np.ones(len(codes)) if weights is None else weights.repeat(lengths)
        if not shares.any():
            raise ValueError("There is no token to score: the sentences are empty, or weigh 0.")
        check_kinds(kinds_of(self.tags_.astype(object)), tags.astype(object), "y")
        truth = find_classes(self.tags_, tags.tolist()).take(codes)
        return float(np.average(truth == self._decode(tokens), weights=shares))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns of ``transform``."""
        self._check_fitted()
        if getattr(self, "n_features_in_", None) == self.n_token_columns_:
            names = input_names(self, input_features).tolist()
        else:
            names = [f"x{position}" for position in range(self.n_token_columns_)]
        name = "tag"
        while name in names:  # after another tagger
            name += "_"
        return np.array([*names, name], object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.target_tags.required = True
        return tags

    def _read(self, X: Any) -> Tokens:
        self._check_fitted()
        tokens = read_tokens(X)
        if tokens.columns[0] and len(tokens.columns) != self.n_token_columns_:
            raise ValueError(
                f"The tokens of X have {len(tokens.columns)} column(s), and had "
                f"{self.n_token_columns_} at fit. Give the word and the same extra columns."
            )
        # A lone column holds the words, whatever its name.
        if tokens.is_table and len(tokens.columns) > 1:
            check_columns(self, X, reset=False)
        return tokens

    def _decode(self, tokens: Tokens) -> Codes:
        index = self._derive("index", lambda: FeatureIndex(self.feature_keys_))
        chain = self._derive("chain", lambda: Chain.from_scores(self.coef_, self.transitions_))
        columns, offsets = tokens.columns, tokens.layout.offsets
        path = np.empty(offsets[-1], np.intp)
        for first, stop in batches(offsets, BATCH_TOKENS):
            bounds = offsets[first : stop + 1]
            if bounds[-1] > bounds[0]:
                features = index.find(hash_features(columns, bounds, self.templates_))
                path[bounds[0] : bounds[-1]] = chain.decode(features, bounds - bounds[0])
        return path

    def _tag(self, tokens: Tokens) -> NDArray[np.object_]:
        is_bio = self.scheme_ == "bio"
        names = self._derive("bio", lambda: spans.as_bio(self.states_)) if is_bio else self.states_
        return tokens.layout.as_rows(names.take(self._decode(tokens)).tolist())
