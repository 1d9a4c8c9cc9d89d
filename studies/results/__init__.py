"""Using a study's winner: predictions, scores, explanations and the report's data."""
