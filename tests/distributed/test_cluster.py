"""On worker processes."""

import os

import dask.dataframe as dd
import joblib
import numpy as np

from skconcepts import distributed
from skconcepts.encoding import TargetEncoder
from tests.comparing import assert_same_fit
from tests.contract.scenario import all_scenarios
from tests.distributed.tables import COLUMNS, make_orders


def test_a_worker_that_dies_mid_fit_changes_nothing(client, tmp_path):
    orders, trigger = make_orders(), tmp_path / "die once"
    trigger.touch()

    def crash_late(rows):
        if 2600 in rows.index and trigger.exists():
            trigger.unlink()
            os._exit(1)
        return rows

    results, workers = [], set(client.run(os.getpid).values())
    frame = dd.from_pandas(orders, 12)
    for source in (frame.map_partitions(crash_late, meta=orders[:0]), frame):
        encoder = TargetEncoder(random_state=0)
        encoded = distributed.fit_transform(encoder, source[COLUMNS], source["amount"])
        assert not trigger.exists()
        results.append(encoded.compute())
        assert_same_fit(encoder, TargetEncoder().fit(orders[COLUMNS], orders["amount"]))
    np.testing.assert_array_equal(*results)
    client.wait_for_workers(2)
    assert len(workers - set(client.run(os.getpid).values())) == 1


def test_every_estimator_is_tuned_on_the_dask_backend(client, subtests):
    for scenario in {type(s.estimator): s for s in all_scenarios()}.values():
        with subtests.test(scenario.name):
            with joblib.parallel_config("dask"):
                remote = scenario.search(n_jobs=2, n_candidates=1)
            np.testing.assert_allclose(remote, scenario.search(n_jobs=1, n_candidates=1), 1e-5)
