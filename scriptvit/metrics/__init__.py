"""Scores for generated handwriting: FID, KID, HWD, CER, writer traits and writer retrieval."""
