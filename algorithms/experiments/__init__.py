"""Controlled experiments: means with the right error, differences that hold together, and sizes."""
