"""The colour of a hand's ink."""

from collections.abc import Sequence

import numpy as np

from scriptvit.intake import Word
from scriptvit.intake.word import colour_on_white

Colour = tuple[int, ...] | None
WORDS = 20  # that are looked at
GREY = 14  # of 255: ink whose channels differ less than this has no colour of its own


def ink_colour(words: Sequence[Word]) -> Colour:
    """The RGB that the strokes' middles would have on white paper; None if that is grey, or if no word is in colour."""
    found = [colour for word in words[:WORDS] if (colour := word.colour or _on_photo(word))]
    if not found or np.ptp(usual := np.median(found, 0)) < GREY:
        return None
    return tuple(usual.round().astype(int).tolist())


def _on_photo(word: Word) -> tuple[float, ...] | None:
    if (photo := word.photo) is None:
        return None

    def colours(where: np.ndarray) -> np.ndarray:
        rows, cols = (word.place(np.argwhere(where) + 0.5) / photo.zoom).astype(int).T
        return photo.pixels[rows.clip(0, len(photo.pixels) - 1), cols.clip(0, photo.pixels.shape[1] - 1)]

    return colour_on_white(word.source, colours)
