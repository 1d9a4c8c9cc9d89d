"""Write shop_test.csv: a made-up test of a new checkout over 14 days, with a row for each visit."""

import numpy as np
import pandas as pd

PEOPLE, VISITS, DAYS = 30_000, 90_000, 14

rng = np.random.default_rng(0)
is_new = rng.random(PEOPLE) < 0.5
is_on_phone = rng.random(PEOPLE) < 0.6
appetite = rng.beta(0.6, 6, PEOPLE)
spent_before = 40 * rng.binomial(20, appetite)
# The new checkout helps only on phones.
chance = np.minimum(appetite * np.where(is_new & is_on_phone, 1.25, 1), 1)

person = rng.integers(PEOPLE, size=VISITS)
bought = rng.random(VISITS) < chance[person]
visits = pd.DataFrame(
    {
        "day": np.datetime64("2026-03-02") + np.sort(rng.integers(DAYS, size=VISITS)),
        "user_id": 100_000 + person,
        "checkout": np.where(is_new, "new", "old")[person],
        "device": np.where(is_on_phone, "phone", "desktop")[person],
        "spent_before": spent_before[person],
        "bought": bought.astype(int),
        "revenue": (bought * rng.lognormal(3.3, 0.9, VISITS)).round(2),
        "errors": (rng.random(VISITS) < 0.04).astype(int),
    }
)
visits.to_csv("shop_test.csv", index=False)
print(f"Wrote shop_test.csv with {VISITS:,} rows.")
