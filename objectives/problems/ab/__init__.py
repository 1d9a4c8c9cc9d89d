"""Bayesian A/B tests, with the classical test beside them."""
