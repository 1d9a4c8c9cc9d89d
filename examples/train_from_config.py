"""An ordinary script that reads a YAML file and writes its scores as JSON. It knows nothing of bakeoff."""

import json
import sys
from pathlib import Path

import yaml
from sklearn.datasets import load_diabetes
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.model_selection import cross_val_score

config = yaml.safe_load(Path(sys.argv[1]).read_text(encoding="utf-8"))
model = GradientBoostingRegressor(**config["model"], random_state=0)
scores = cross_val_score(model, *load_diabetes(return_X_y=True), cv=config["folds"])
result = {"r2": scores.mean(), "spread": scores.std()}
Path(config["output"], "scores.json").write_text(json.dumps(result), encoding="utf-8")
