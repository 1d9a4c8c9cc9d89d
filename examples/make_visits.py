"""Write visits.csv: made-up blood pressures of 400 patients, with six visits each."""

import numpy as np
import pandas as pd

rng, patient = np.random.default_rng(0), np.repeat(np.arange(400), 6)
visits = pd.DataFrame({"patient": [f"P{each:03}" for each in patient]})
visits["age"] = rng.integers(30, 80, 400)[patient]
visits["dose"] = rng.uniform(0, 40, len(patient)).round(1)
usual = 110 + 0.5 * visits["age"] + rng.normal(0, 8, 400)[patient]
visits["pressure"] = (usual - 0.4 * visits["dose"] + rng.normal(0, 3, len(patient))).round()
visits.to_csv("visits.csv", index=False)
