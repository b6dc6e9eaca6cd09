import dask.dataframe as dd
import numpy as np
import pandas as pd

COLUMNS = ["shop", "city", "order"]


def make_orders(n_rows=3000):
    rng = np.random.default_rng(0)
    shop, city = rng.integers(40, size=n_rows), rng.integers(6, size=n_rows)
    amount = np.sin(shop) + city / 3 + rng.normal(size=n_rows)
    return pd.DataFrame(
        {
            "shop": shop,
            "city": np.array(["Oslo", "Lima", None, "Pune", "Köln", "Kyiv"])[city],
            "order": [f"no. {row}" for row in range(n_rows)],
            "amount": amount + 50,
            "late": amount > 2.5,
            "size": np.digitize(amount, [0, 2]),
            "weight": np.where(np.arange(n_rows) < 500, 0, rng.random(n_rows)),
        }
    )


def as_parquet(table, n_files, folder):
    """Each file's index starts at 0, and Dask joins the files as it sees fit."""
    path = folder / f"{n_files} files"
    dd.from_pandas(table, n_files).to_parquet(path, write_index=False, overwrite=True)
    return dd.read_parquet(path)
