"""After the verdict: a model's scores on labelled rows, its segments, and other decisions."""
