"""ScriptViT: five word images and a text in, that text in that hand out."""

from typing import TYPE_CHECKING

from scriptvit.errors import InputError
from scriptvit.lazy import lazy_names

if TYPE_CHECKING:
    from scriptvit.alphabet import Alphabet
    from scriptvit.checkpoint import Checkpoint
    from scriptvit.intake import read_style
    from scriptvit.scribe import Scribe, load

__all__ = ["Alphabet", "Checkpoint", "InputError", "Scribe", "load", "read_style"]
__getattr__ = lazy_names(
    __name__,
    {
        "Alphabet": "scriptvit.alphabet",
        "Checkpoint": "scriptvit.checkpoint",
        "Scribe": "scriptvit.scribe",
        "load": "scriptvit.scribe",
        "read_style": "scriptvit.intake",
    },
)
