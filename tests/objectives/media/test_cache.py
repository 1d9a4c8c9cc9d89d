import pickle

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.objectives.media.cache import FeatureCache


@given(st.lists(st.integers(1, 30), max_size=30))
def test_the_bound_holds_and_the_latest_is_reused(widths):
    cache = FeatureCache(folds=2, max_bytes=5000)
    for width in widths:
        features = cache.get(width, lambda width=width: np.zeros((10, width), np.float32))
        assert cache.size <= max(5000, 5 * features.values.nbytes)
        assert cache.get(width, None) is features


def test_the_least_recently_used_goes_first_and_nothing_is_sent_to_workers():
    cache, made = FeatureCache(folds=0, max_bytes=16), []
    for key in "abacab":
        cache.get(key, lambda key=key: made.append(key) or np.zeros((1, 1)))
    assert made == list("abcb")
    assert pickle.loads(pickle.dumps(cache)).size == 0
