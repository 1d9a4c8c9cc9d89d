"""Write orders.csv: made-up orders whose return depends on the discount, the seller and the review."""

import numpy as np
import pandas as pd

rng, rows = np.random.default_rng(0), 1500
list_price, discount = rng.lognormal(4, 1, rows).round(2), rng.uniform(0, 0.3, rows)
seller, is_content = rng.integers(40, size=rows), rng.random(rows) < 0.7
opinion = np.where(is_content, rng.choice(["fits", "lovely"], rows), rng.choice(["small", "itchy"], rows))
chatter = ["arrived", "early", "late", "today", "parcel", "gift", "sister", "colour", "summer", "wash"]
risk = -12 * discount + rng.normal(size=40)[seller] + 2.5 * ~is_content
orders = {
    "list_price": list_price,
    "paid": (list_price * (1 - discount)).round(2),
    "seller": 7000 + seller,
    "review": [" ".join([word, *rng.choice(chatter, 4)]) for word in opinion],
    "returned": np.where(risk + rng.logistic(size=rows) > 0, "yes", "no"),
}
pd.DataFrame(orders).to_csv("orders.csv", index=False)
