"""A/B tests: Bayesian posteriors, and decisions whose error rate is controlled."""
