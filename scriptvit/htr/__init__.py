"""Readers for lines of ciphers and other rare scripts."""

from typing import TYPE_CHECKING

from scriptvit.lazy import lazy_names

if TYPE_CHECKING:
    from scriptvit.htr.scoring import score
    from scriptvit.htr.training import Plan, train
    from scriptvit.htr.transcriber import Transcriber, load

__all__ = ["Plan", "Transcriber", "load", "score", "train"]
__getattr__ = lazy_names(
    __name__,
    {
        "Plan": "scriptvit.htr.training",
        "Transcriber": "scriptvit.htr.transcriber",
        "load": "scriptvit.htr.transcriber",
        "score": "scriptvit.htr.scoring",
        "train": "scriptvit.htr.training",
    },
)
