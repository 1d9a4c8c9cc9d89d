"""From what the user asked for to the metric that scores the rows."""
