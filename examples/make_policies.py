"""Write policies.csv: made-up car policies, with the years that each ran and its number of claims."""

import numpy as np
import pandas as pd

rng, rows = np.random.default_rng(0), 4000
policies = pd.DataFrame({"age": rng.integers(18, 80, rows), "area": rng.choice(["town", "country"], rows)})
policies["years"] = rng.uniform(0.1, 2, rows).round(2)
a_year = 0.4 * np.exp(-(policies["age"] - 18) / 25) * np.where(policies["area"] == "town", 1.5, 1)
policies["claims"] = rng.poisson(a_year * policies["years"])
policies.to_csv("policies.csv", index=False)
