"""A user's files -> clean word images, each with its map back to the source pixels."""

from scriptvit.intake.listing import image_files
from scriptvit.intake.page.reading import is_one_line
from scriptvit.intake.photo import Notes, find_words
from scriptvit.intake.sources import Choice, StyleSource, read_style
from scriptvit.intake.word import CANVAS_WIDTH, HEIGHT, Word, read_word

__all__ = [
    "CANVAS_WIDTH",
    "HEIGHT",
    "Choice",
    "Notes",
    "StyleSource",
    "Word",
    "find_words",
    "image_files",
    "is_one_line",
    "read_style",
    "read_word",
]
