"""The kinds of problem. None imports another."""
