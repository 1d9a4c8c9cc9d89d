"""What to try next: budget, scheduler, samplers and pruning."""
