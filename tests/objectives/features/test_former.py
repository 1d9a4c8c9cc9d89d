"""former.json holds a small file, and what version 0.1.0 made of it."""

import json
from pathlib import Path

import pytest

from bakeoff.objectives.features import TableEncoder, column_fingerprints
from bakeoff.objectives.migration import upgraded
from bakeoff.objectives.reading import read_sheet

FORMER = json.loads(Path(__file__).with_name("former.json").read_text(encoding="utf-8"))


@pytest.fixture
def file():
    Path("t.csv").write_text(FORMER["file"], encoding="utf-8")
    return "t.csv"


@pytest.fixture
def encoder():
    return TableEncoder.from_state(upgraded("any", {"schema": FORMER["schema"]})["encoder"])


def test_a_stored_schema_encodes_as_it_did(file, encoder):
    assert encoder.transform(encoder.read(file)).tolist() == FORMER["matrix"]


def test_a_stored_study_finds_the_same_data_and_features(file, encoder):
    sheet = read_sheet(file, stored=encoder.plan)
    assert column_fingerprints(sheet.frame) == FORMER["fingerprints"]
    assert encoder.transform(sheet).tolist() == FORMER["matrix"]
