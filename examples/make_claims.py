"""Write claims.csv and new_claims.csv: made-up insurance claims, of which a few are fraud."""

import numpy as np
import pandas as pd

rng, rows = np.random.default_rng(0), 2005
claims = pd.DataFrame(
    {
        "debt": rng.lognormal(9, 0.8, rows).round(-1),
        "income": rng.lognormal(10.6, 0.4, rows).round(-2),
        "kind": rng.choice(["glass", "theft", "crash"], rows),
        "photos": rng.poisson(3, rows),
    }
)
claims.tail(5).to_csv("new_claims.csv", index=False)
risk = 3 * np.log(claims["debt"] / claims["income"]) + 2 * (claims["kind"] == "theft") - claims["photos"]
claims["outcome"] = np.where(risk + rng.logistic(size=rows) > -2, "fraud", "honest")
usual = claims["kind"].map({"glass": 300, "theft": 2000, "crash": 4000}) * claims["income"] / 40_000
claims["payout"] = (usual * rng.lognormal(0, 0.4, rows)).round()
# Only one glass claim in four was audited, so each stands for four.
claims["stands_for"] = np.where(claims["kind"] == "glass", 4, 1)
claims.head(rows - 5).to_csv("claims.csv", index=False)
