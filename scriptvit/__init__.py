"""ScriptViT: five word images and a text in, that text in that hand out."""

__lazy_modules__ = ["scriptvit.alphabet", "scriptvit.checkpoint", "scriptvit.intake", "scriptvit.scribe"]

from scriptvit.alphabet import Alphabet
from scriptvit.checkpoint import Checkpoint
from scriptvit.errors import InputError
from scriptvit.intake import read_style
from scriptvit.scribe import Scribe, load

__all__ = ["Alphabet", "Checkpoint", "InputError", "Scribe", "load", "read_style"]
