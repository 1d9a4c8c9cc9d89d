"""A search whose fitting and scoring scikit-learn does."""
