import numpy as np
import pytest

from bakeoff.objectives import InputError
from bakeoff.objectives.problems.log.provenance import find_by_order, find_rows, row_hashes, surely_sealed


def visits(rows, kinds, seed):
    rng = np.random.default_rng(seed)
    return row_hashes(rng.integers(kinds, size=(rows, 1)).astype(np.float32), rng.integers(4, size=rows))


KINDS = [1, 300, 5000, 10**7]


@pytest.mark.parametrize("kinds", KINDS)
@pytest.mark.parametrize("rows", [500, 2000, 6000])
def test_new_visitors_are_new_however_much_they_resemble_the_old(kinds, rows):
    assert (find_rows(visits(rows, kinds, 1), visits(2000, kinds, 0)) < 0).mean() > 0.998


@pytest.mark.parametrize("kinds", KINDS)
def test_copied_cut_grown_and_shuffled_logs_are_recognised(kinds):
    old, new = visits(2000, kinds, 0), visits(700, kinds, 1)
    for part in (old, old[300:900], np.random.default_rng(0).permutation(old)):
        assert np.array_equal(old[find_rows(part, old)], part) and (find_rows(part, old) >= 0).all()
    for kept in (old, old[1200:]):
        places = find_rows(np.concatenate([kept, new]), old)
        assert (places[: len(kept)] >= 0).all()
        assert (places[len(kept) :] < 0).mean() > 0.85


@pytest.mark.parametrize("kinds", KINDS)
def test_no_search_row_passes_for_a_sealed_one(kinds):
    old, rng = visits(2000, kinds, 0), np.random.default_rng(3)
    is_sealed, order = rng.random(2000) < 0.3, rng.permutation(2000)
    assert np.array_equal(surely_sealed(find_rows(old, old), old, is_sealed), is_sealed)
    assert is_sealed[order][surely_sealed(find_rows(old[order], old), old, is_sealed)].all()


def test_an_overlap_that_cannot_be_untangled_is_refused():
    old = visits(2000, 1000, 0)
    mixed = np.random.default_rng(0).permutation(np.concatenate([old[:1500], visits(300, 1000, 1)]))
    with pytest.raises(InputError, match="logged later"):
        find_rows(mixed, old)


def test_only_an_order_of_actions_that_chance_would_not_repeat_gives_rows_away():
    old, new = np.random.default_rng(0).integers(2, size=(2, 2000), dtype=np.int16)
    assert find_by_order(old[300:], old).tolist() == list(range(300, 2000))
    assert find_by_order(new, old) is None
    assert find_by_order(new, old[:0]) is None
    rotation = np.arange(2000, dtype=np.int16) % 3
    assert find_by_order(rotation, rotation) is None


def test_a_logging_policy_that_has_settled_on_one_action_gives_no_rows_away():
    explored = np.random.default_rng(0).integers(2, size=300, dtype=np.int16)
    old, new = np.append(explored, np.zeros(1700, np.int16)), np.zeros(3000, np.int16)
    new[2500] = 1
    assert find_by_order(new, old) is None
    assert find_by_order(old, old).tolist() == list(range(2000))


def test_hashes_stay_as_model_files_hold_them():
    contexts = np.array([[0.0, np.nan], [-0.0, -np.nan], [1.5, 2]], np.float32)
    assert row_hashes(contexts, np.array([0, 0, 3])).tolist() == [
        8279131006586908460,
        8279131006586908460,
        3036530443853041023,
    ]
