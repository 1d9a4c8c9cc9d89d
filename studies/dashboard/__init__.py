"""The Optuna dashboard, guarded, beside a page of our own."""
