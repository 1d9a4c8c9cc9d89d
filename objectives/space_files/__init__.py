"""Search spaces as users write them: in TOML, YAML or JSON, or as a mapping of the same shape."""
