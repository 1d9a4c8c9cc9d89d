"""former.json holds a small file, and what version 0.1.0 made of it."""

import json
from pathlib import Path

import pytest

from bakeoff.objectives.features import Schema, column_fingerprints
from bakeoff.objectives.reading import read_sheet

FORMER = json.loads(Path(__file__).with_name("former.json").read_text(encoding="utf-8"))


@pytest.fixture
def file():
    Path("t.csv").write_text(FORMER["file"], encoding="utf-8")
    return "t.csv"


def test_a_stored_schema_encodes_as_it_did(file):
    schema = Schema.from_state(FORMER["schema"])
    assert schema.encode(schema.read(file)).matrix.tolist() == FORMER["matrix"]


def test_a_stored_study_finds_the_same_data_and_features(file):
    sheet = read_sheet(file)
    assert column_fingerprints(sheet.frame) == FORMER["fingerprints"]
    schema = Schema.infer(sheet.frame, sheet.format, rules=1)
    assert schema.encode(sheet.frame).matrix.tolist() == FORMER["matrix"]
