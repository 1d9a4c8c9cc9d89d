"""Fitted models as they are stored and served. Unlike the families that fit them, none imports Optuna."""
