"""What to try next, what to stop, and what a search has learnt."""
