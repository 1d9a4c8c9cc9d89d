"""Metrics, splits, resampling, intervals and paired comparison."""
