"""Labelled words and lines for training recognisers: every writer by every text."""
