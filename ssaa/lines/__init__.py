"""Explaining a reader: which ink each symbol of a line was read from."""
