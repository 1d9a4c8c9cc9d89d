"""Bandit policies as contenders, raced on simulated episodes."""
