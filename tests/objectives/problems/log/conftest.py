import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def make_log():
    def make(rows=1500, seed=0, *, signal=True):
        """`warm` earns 0.6 where x is below 0 and `cool` where it is above; all else earns 0.2."""
        rng = np.random.default_rng(seed)
        x, shares = rng.standard_normal(rows).round(5), np.array([0.25, 0.5, 0.25])
        actions = rng.choice(3, rows, p=shares)
        rates = np.where(signal & (actions == np.where(x < 0, 2, 0)), 0.6, 0.2)
        return pd.DataFrame(
            {
                "x": x,
                "device": rng.choice(["phone", "desk"], rows),
                "slot": rng.integers(1, 3, rows),
                "item": np.array(["cool", "plain", "warm"])[actions],
                "p": shares[actions],
                "click": (rng.random(rows) < rates).astype(int),
            }
        )

    return make


@pytest.fixture(scope="session")
def columns():
    return {"action": "item", "reward": "click", "propensity": "p"}
