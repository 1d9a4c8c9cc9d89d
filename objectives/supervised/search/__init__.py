"""Trials: a family of models, scored on the folds."""
