"""A study in the form of a scikit-learn estimator."""
