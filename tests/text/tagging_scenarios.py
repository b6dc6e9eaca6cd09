import numpy as np
import pandas as pd

from skconcepts.text import SequenceTagger
from tests.contract.scenario import Scenario


def travel_notes(n_rows, seed=0):
    """Made-up names that are people or places by the word before them, so context is needed."""
    rng = np.random.default_rng(seed)
    sentences, tags = [], []
    for _ in range(n_rows):
        words, marks = [], []
        for _ in range(rng.integers(1, 4)):
            cue, label = [("met", "PER"), ("in", "LOC"), ("the", None)][rng.integers(3)]
            name = ["".join(rng.choice(list("aeiklmnost"), 5)) for _ in range(rng.integers(1, 4))]
            words += [cue, *(map(str.title, name) if label else name)]
            marks += ["O", *(f"{'I' if i else 'B'}-{label}" for i in range(len(name)))]
        sentences.append(words)
        tags.append(["O" if mark.endswith("None") else mark for mark in marks])
    return sentences, tags


WORDS, ENTITIES = travel_notes(60)
LENGTHS = [[len(word) for word in sentence] for sentence in WORDS]
BAD = {
    "scheme": "iob",
    "window": -1,
    "n_epochs": 0,
    "margin": -1,
    "dropout": 1,
    "random_state": "seed",
    "verbose": "yes",
}

SCENARIOS = [
    Scenario(
        SequenceTagger(random_state=0),
        X,
        [[tag[start:] for tag in row] for row in ENTITIES],
        {"window": [0, 2]},
        BAD,
        min_checks=1,
        variant=variant,
    )
    for variant, X, start in [
        ("spans", WORDS, 0),
        ("plain", pd.DataFrame({"word": WORDS, "length": LENGTHS}), -1),
    ]
]
