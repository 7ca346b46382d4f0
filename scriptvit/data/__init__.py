"""Transcribed words by known writers: what `--data` reads."""
