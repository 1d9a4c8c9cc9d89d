import hashlib
import math
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bakeoff.objectives.preparation import Preparation
from bakeoff.objectives.pretrained import cache
from bakeoff.objectives.pretrained.allowance import Allowance
from bakeoff.objectives.pretrained.backbone import Backbone
from bakeoff.objectives.pretrained.corpus import Corpus
from bakeoff.objectives.pretrained.embedder import Embedder

pytest.importorskip("platformdirs", reason="needs the extra: text")


@dataclass(frozen=True, eq=False)
class Multiples(Embedder):
    """A number's vector is itself and its product with the size."""

    kind, libraries, extra = "number", (), ""

    def work(self, item):
        return self.size / 100

    def _fetch(self, preparation):
        raise AssertionError("its files are there")

    def _start(self, device):
        return lambda items: {"last_mean": np.outer(items, [1, self.size])}


def multiples(size=2):
    return Multiples(Backbone("multiples", "1", {"weights": np.zeros(1, np.uint8)}), size)


def corpus_of(numbers):
    return Corpus(list(numbers), [hashlib.sha256(str(each).encode()).digest() for each in numbers], "numbers")


def vectors_of(numbers, size=2, **preparation):
    return corpus_of(numbers).vectors(multiples(size), Preparation(**preparation))["last_mean"].tolist()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.integers(0, 600), min_size=1, max_size=60), st.integers(1, 3), st.integers(1, 3))
def test_each_item_gets_its_own_vector_whatever_is_cached(numbers, size, cores):
    assert vectors_of(numbers, size, cores=cores) == [[each, each * size] for each in numbers]


def test_a_content_is_encoded_once(encoded):
    vectors_of([1, 2, 2, 3])
    vectors_of([3, 1, 4])
    vectors_of([4, 2])
    assert encoded == [3, 1]


def test_work_that_is_interrupted_is_kept(encoded):
    def interrupt(done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        vectors_of(range(20), bar=lambda *_: nullcontext(interrupt))
    assert vectors_of(range(20)) == [[each, 2 * each] for each in range(20)]
    assert encoded == [20, 20 - Embedder.batch_size]


def test_a_damaged_or_unwritable_cache_only_costs_time(monkeypatch, tmp_path):
    vectors_of([5])
    (file,) = cache.folder().iterdir()
    file.write_bytes(file.read_bytes()[:-40])
    assert vectors_of([5]) == [[5, 10]]
    monkeypatch.setenv("BAKEOFF_CACHE", str(file))
    assert vectors_of([6]) == [[6, 12]]


def test_the_cache_is_private_and_bounded(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 1500)
    for number in range(6):
        vectors_of([number])
    assert 0 < sum(file.stat().st_size for file in cache.folder().iterdir()) <= 1500
    assert cache.folder().stat().st_mode & 0o077 == 0


def test_without_a_clock_the_choice_rests_on_the_usual_budget_alone():
    corpus, options = corpus_of(range(100)), [multiples(size) for size in (100, 50, 10)]
    corpus.vectors(options[0], Preparation())
    allowance = Allowance(Preparation(math.inf, cores=64), usual_budget=60)
    assert allowance.first_within(0.5, corpus, options) is options[1]
    allowance.encode(corpus, options[1])
    assert allowance.first_within(0.5, corpus, options) is options[2]
    assert allowance.first_within(0.4, corpus, options) is None


def test_under_a_clock_what_is_cached_costs_nothing():
    options = [multiples(size) for size in (1000, 500)]
    assert Allowance(Preparation(10), 60).first_within(0.5, corpus_of(range(50)), options) is None
    vectors_of(range(50), 500)
    assert Allowance(Preparation(10), 60).first_within(0.5, corpus_of(range(50)), options) is options[1]
