import numpy as np
import pandas as pd
import pytest

from bakeoff.objectives.features import LabelIndex, Labels


def labels_of(**counts):
    return Labels.of(pd.Series(np.repeat(list(counts), list(counts.values())), name="arm"))


@pytest.mark.parametrize("twins", [("A", "a"), ("2.1", "2.10"), ("007", "7"), ("ab", "ab.")])
@pytest.mark.parametrize("counts", [(300, 300), (5000, 100), (1, 1)])
def test_two_common_spellings_stay_apart(twins, counts):
    labels = labels_of(**dict(zip(twins, counts, strict=True)))
    assert dict(zip(labels.spellings, labels.counts(), strict=True)) == dict(zip(twins, counts, strict=True))
    assert "different labels" in labels.notes[0]


def test_a_slip_joins_its_label_and_is_named():
    labels = labels_of(control=300, Control=2, treated=300)
    assert (labels.spellings, labels.counts().tolist()) == (["control", "treated"], [302, 300])
    assert labels.notes == ["arm: spelt alike and taken as one label: 'Control' and 'control'."]


def test_yes_has_one_meaning_in_any_case():
    assert labels_of(yes=50, YES=50, no=50).counts().tolist() == [50, 100]


def test_padding_makes_no_label():
    assert labels_of(**{"a": 50, " a ": 50, "": 3}).counts().tolist() == [100]


def test_a_label_is_found_by_its_spelling_or_as_the_only_one_like_it():
    index = LabelIndex(["ab", "AB", "Male", 2])
    assert index.find_all(["AB", "ab", "Ab", " male", "2.0", "other"]).tolist() == [1, 0, -1, 2, 3, -1]
