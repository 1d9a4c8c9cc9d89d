"""Labelled rows: the target, the features as a family sees them, and how the rows are split."""
