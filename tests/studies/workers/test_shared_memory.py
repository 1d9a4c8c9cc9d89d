import os
import pickle
from contextlib import closing

import numpy as np
import pytest

from bakeoff.studies.workers.shared_memory import PickledJob, SharedJob


@pytest.mark.parametrize("is_linux", [True, False])
def test_each_worker_gets_the_arrays_and_may_change_its_own(monkeypatch, is_linux):
    if not is_linux:
        monkeypatch.delattr(os, "memfd_create", raising=False)
    rows = np.random.default_rng(0).normal(size=(20_001, 3))
    job = {"rows": rows, "by column": np.asfortranarray(rows), "strided": rows[::2], "small": np.arange(3)}
    with closing(SharedJob(PickledJob.of(job))) as shared:
        first, second = pickle.loads(shared.message), pickle.loads(shared.message)
        assert (len(shared.message) < rows.nbytes) == hasattr(os, "memfd_create")
    first["rows"][:] = 0
    for name, array in job.items():
        np.testing.assert_array_equal(second[name], array)
