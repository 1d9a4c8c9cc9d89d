"""A user's own Optuna objective."""
