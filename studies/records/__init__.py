"""A study as its database holds it, and as plain data."""
