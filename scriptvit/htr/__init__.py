"""Readers for lines of ciphers and other rare scripts."""

__lazy_modules__ = ["scriptvit.htr.scoring", "scriptvit.htr.training", "scriptvit.htr.transcriber"]

from scriptvit.htr.scoring import score
from scriptvit.htr.training import Plan, train
from scriptvit.htr.transcriber import Transcriber, load

__all__ = ["Plan", "Transcriber", "load", "score", "train"]
