"""A run of a study: its options, whether it may resume, and seeing it through to a verdict."""
