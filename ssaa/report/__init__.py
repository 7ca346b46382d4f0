"""Batch runs and their HTML."""
