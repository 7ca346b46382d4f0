"""Whether some ink looks like writing, and like one line of it."""

import cv2
import numpy as np
from PIL import Image

from scriptvit.intake.decode import to_grey
from scriptvit.intake.word import Word, strokes_down, to_height

MOST_STROKES = 3.5  # that a column of one line crosses, on average


def one_line(word: Word) -> bool:
    """No band of bare paper parts its ink into two large shares, and a column crosses few strokes."""
    ink = (255 - word.pixels).sum(1)
    above = ink.cumsum()[ink < 0.02 * ink.max()] / ink.sum()
    return not ((above > 0.2) & (above < 0.8)).any() and _strokes(word.source) < MOST_STROKES


def is_close_up(word: Word, image: Image.Image) -> bool:
    """For a pen too thick for a page: the ink is wider than high with paper around it, or its paper is very plain."""
    (top, left, bottom, right), bare = word.box, cv2.erode((word.source == 255).view(np.uint8), np.ones((5, 5))) > 0
    if right - left > 1.2 * (bottom - top) and bottom - top < 0.97 * image.height:
        return True
    light = np.log(to_grey(image)[top:bottom, left:right] + np.float32(10))
    off = np.abs(light - np.median(light[bare])) if bare.any() else None
    return off is not None and off[word.source < 0.6 * 255 + 0.4 * word.source.min()].mean() > 25 * off[bare].mean()


def _strokes(clean: np.ndarray) -> float:
    """`strokes_down`, at a size at which the grain inside a thick stroke does not count."""
    return strokes_down(to_height(clean, min(len(clean), 100)))


def haze(clean: np.ndarray) -> float:
    """Faint pixels for each strong one."""
    ink = 255 - clean
    return np.count_nonzero(ink > 0.1 * ink.max()) / np.count_nonzero(ink > 0.4 * ink.max()) - 1


def is_writing(words: list[np.ndarray], haziest: float = 1.3) -> bool:
    """Writing is a few strokes with bare paper between them; grain, leaves and faces are not."""
    wordlike = (
        word for word in words if len(word) >= 8 and haze(word) < haziest and 0.6 < _strokes(word) < MOST_STROKES
    )
    return sum(word.size for word in wordlike) > sum(word.size for word in words) / 2


def is_spots(pieces: list[np.ndarray]) -> bool:
    """Many pieces, nearly all about as wide as high and well filled, are things such as coins or stars."""
    if len(pieces) < 10 or np.mean([piece.shape[1] > 1.5 * len(piece) for piece in pieces]) > 0.25:
        return False
    return bool(np.median([np.mean(255 - piece > (255 - piece.min()) / 4) for piece in pieces]) > 0.33)
