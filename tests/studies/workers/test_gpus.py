import os
from pathlib import Path

import pytest

from bakeoff import studies
from bakeoff.objectives import InputError, Table
from bakeoff.studies.workers.gpus import VISIBLE, gpu_variables


@pytest.mark.parametrize(
    ("visible", "asked", "workers", "expected"),
    [
        ("2,3", None, 2, ["2", "3"]),
        ("2,3", None, 3, ["2", "3", "2"]),
        ("0,1,2,3", None, 2, ["0,2", "1,3"]),
        ("2,3", None, 1, [None]),
        ("", None, 2, [None, None]),
        ("2,3", ["3"], 1, ["3"]),
        ("GPU-a,GPU-b", ["1", "0"], 2, ["GPU-b", "GPU-a"]),
        ("2,3", [], 2, [None, None]),
    ],
)
def test_gpus_are_dealt_out(monkeypatch, visible, asked, workers, expected):
    monkeypatch.setenv(VISIBLE, visible)
    assert [each.get(VISIBLE) for each in gpu_variables(asked, workers)] == expected


@pytest.mark.skipif(os.name != "posix", reason="the stand-in is a shell script")
def test_without_a_scheduler_the_driver_says_which_there_are(monkeypatch):
    monkeypatch.delenv(VISIBLE, raising=False)
    monkeypatch.delenv("CUDA_DEVICE_ORDER", raising=False)
    Path("nvidia-smi").write_text("#!/bin/sh\necho 0; echo 1")
    Path("nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()))
    assert gpu_variables(None, 2)[1] == {VISIBLE: "1", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    with pytest.raises(InputError, match="visible GPUs are: 0,1"):
        gpu_variables(["2"], 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gpus": "0,0"}, "different numbers"),
        ({"gpus": [0], "workers": 0}, "worker"),
        ({"keep_best": 1}, "function"),
    ],
)
def test_options_that_cannot_be_followed_are_refused(make_table, options, message):
    with pytest.raises(InputError, match=message):
        studies.tune(Table(make_table(), "y"), **options)
