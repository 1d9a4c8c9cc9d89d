"""After the search: choosing a trial or a blend, and training it as far as the time allows."""
