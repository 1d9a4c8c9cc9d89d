"""Tables of decisions and what they earned, read for A/B tests, bandits and logs alike."""
