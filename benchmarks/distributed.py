"""Target encoding from Parquet to Parquet, on two workers of 2 GB each."""

import resource
import tempfile
from functools import partial
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
from distributed import Client, LocalCluster
from sklearn import preprocessing
from sklearn.metrics import roc_auc_score

from benchmarks._data import size_name, string_table
from benchmarks._runner import Case
from skconcepts import distributed
from skconcepts.encoding import TargetEncoder

ROWS_A_FILE = 1_000_000


def cases(options):
    for n_files, prefix in ((5, ""), (50, "target (long): ")):
        n_files = max(round(n_files * options.scale), 1)
        name = f"{prefix}fit_transform, {size_name(n_files * ROWS_A_FILE)} x 4, Parquet"
        yield name, partial(parquet_case, n_files)


def parquet_case(n_files):
    folder = tempfile.TemporaryDirectory()
    source = Path(folder.name) / "source"
    source.mkdir()
    for number in range(n_files):
        X, y = string_table(ROWS_A_FILE, seed=number)
        X.assign(y=y).to_parquet(source / f"part.{number}.parquet")
    columns, peaks = list(X), []

    def ours():
        settings = {"threads_per_worker": 1, "memory_limit": "2GB", "dashboard_address": None}
        with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as client:
            frame, out = dd.read_parquet(source), Path(folder.name) / "ours"
            encoded = distributed.fit_transform(TargetEncoder(), frame[columns], frame["y"])
            encoded.assign(y=frame["y"]).to_parquet(out, overwrite=True, write_index=False)
            peaks.extend(client.run(peak_memory).values())
        return out

    def in_memory():
        table, out = pd.read_parquet(source), Path(folder.name) / "theirs"
        encoded = preprocessing.TargetEncoder().fit_transform(table[columns], table["y"])
        pd.DataFrame(encoded, columns=columns).assign(y=table["y"]).to_parquet(out)
        return out

    def quality(ours, peers):
        figures = []
        for name, path in {"ours": ours, **peers}.items():
            rows = dd.read_parquet(path).head(ROWS_A_FILE)
            figures.append(f"{name} {roc_auc_score(rows['y'], rows[columns].sum(axis=1)):.3f}")
        return f"AUC of the sum: {', '.join(figures)}; largest worker {max(peaks) / 1e9:.2f} GB"

    # scikit-learn needs all rows in memory, as Python strings.
    return Case(ours, {"scikit-learn in memory": in_memory} if n_files <= 10 else {}, quality)


def peak_memory():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
