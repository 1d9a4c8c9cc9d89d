import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def make_visits():
    """A row for each visit. People differ, and `lift` multiplies the new arm's chance of buying."""

    def make(people=2000, lift=1.0, seed=0):
        rng = np.random.default_rng(seed)
        appetite = rng.beta(1, 6, people)
        person = rng.integers(people, size=4 * people)
        is_new = (rng.permutation(people) % 2 == 1)[person]
        bought = rng.random(len(person)) < appetite[person] * np.where(is_new, lift, 1)
        return pd.DataFrame(
            {
                "day": np.datetime64("2026-03-02") + np.sort(rng.integers(10, size=len(person))),
                "user": 1000 + person,
                "arm": np.where(is_new, "new", "old"),
                "device": np.where(person % 2, "phone", "desktop"),
                "before": appetite[person].round(3),
                "y": bought.astype(int),
                "revenue": (bought * rng.lognormal(3, 0.5, len(person))).round(2),
            }
        )

    return make
