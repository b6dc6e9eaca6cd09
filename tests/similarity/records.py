"""Made-up records with known duplicates."""

import numpy as np
import pandas as pd


def words(rng, n, length=7):
    return ["".join(letters) for letters in rng.choice(list("abcdeghiklmnoprstu"), (n, length))]


def people(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "name": [" ".join(words(rng, 2)) for _ in range(n_rows)],
            "street": [f"{word} road" for word in words(rng, n_rows)],
            "town": rng.choice(words(np.random.default_rng(0), 6), n_rows),
            "postcode": rng.integers(10_000, 99_999, n_rows),
        }
    )


def miscopied(table, seed=0):
    """Each row with a letter lost from its name, and some with a missing postcode."""
    rng = np.random.default_rng(seed)
    cuts = rng.integers(15, size=len(table))
    return table.assign(
        name=[name[:cut] + name[cut + 1 :] for name, cut in zip(table["name"], cuts, strict=True)],
        postcode=table["postcode"].where(rng.random(len(table)) < 0.8),
    )


def with_duplicates(n_entities, seed=0):
    """A shuffled table in which half the entities come twice, and each row's entity."""
    table = people(n_entities, seed)
    table = pd.concat([table, miscopied(table[::2], seed)]).sample(frac=1, random_state=seed)
    return table.reset_index(drop=True), table.index.to_numpy()
