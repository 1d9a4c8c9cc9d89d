"""What each release stored must open, whole, and go on."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

from bakeoff import objectives, studies
from bakeoff.studies.results.explaining import stored_explanation

RELEASES = sorted(Path(__file__).with_name("fixtures").glob("*.zip"))
NEEDS = {"images": "torch", "clips": "librosa"}


@pytest.fixture(params=RELEASES, ids=lambda archive: archive.stem)
def release(request):
    shutil.unpack_archive(request.param)
    return request.param.stem


@pytest.fixture
def expected(release):
    return json.loads(Path("expected.json").read_text())


def assert_predicts(model, case):
    predicted = model.predictions(case["data"]).table.head()
    pd.testing.assert_frame_equal(
        predicted, pd.DataFrame(case["predicted"]), check_dtype=False, atol=1e-4, rtol=1e-4
    )


def test_its_models_predict_the_same(expected):
    for file, case in expected["models"].items():
        model = objectives.load_model(file)
        if any(member.family == "catboost" for member in model.members):
            pytest.importorskip("catboost")  # The newest Pythons lack it.
        assert_predicts(model, case)


@pytest.mark.parametrize("name", ["classes", "log", "images", "clips", "function", "bandit"])
def test_its_studies_show_report_predict_and_resume(expected, name):
    case, study = expected["studies"][name], studies.load(name)
    assert {key: study.summary()[key] for key in case["shown"]} == case["shown"]
    assert study.report(explain=False).stat().st_size > 10_000
    if name in NEEDS and not find_spec(NEEDS[name]):
        pytest.skip(f"needs {NEEDS[name]} to predict and resume")
    if case["predicted"]:
        assert_predicts(study.model, case)
    total = len(study.trials) + 1
    study.resume(trials=total, data=case["data"], workers=0, progress=False)
    assert (len(study.trials), len(study.verdicts)) == (total, 2)


def test_its_explanation_and_policy_are_there(expected):
    assert stored_explanation(studies.load("classes").stored).importances
    assert studies.load("bandit").model.choose() in (0, 1)


def test_its_study_keeps_the_sampler_and_the_pruner_that_it_began_with(expected, release):
    case = expected["studies"]["function"]
    study = studies.load("function").resume(trials=5, data=case["data"], workers=0, progress=False)
    defaults = {"sampler": "guided", "pruner": "curve"}
    if release in ("0.1.0", "0.2.0"):
        defaults = {"sampler": "tpe", "pruner": "median"}
    assert study.stored.record.spec["sampler"] == defaults["sampler"]
    assert study.stored.record.spec["defaults"] == defaults


def test_its_script_is_refused_once_it_gives_other_values(expected):
    script = Path(expected["studies"]["function"]["data"])
    script.write_text(script.read_text().replace("** 2", "** 2 + 1"))
    with pytest.raises(objectives.InputError, match="changed"):
        studies.load("function").resume(trials=5, data=script, workers=0, progress=False)
