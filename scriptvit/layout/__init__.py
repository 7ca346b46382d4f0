"""Words -> lines -> pages."""
