"""A table with a column to predict."""
