"""What functions and commands share: their directions, and a verdict that allows for noise."""
