"""Words -> lines."""
