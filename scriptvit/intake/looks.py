"""Whether the ink of a whole image looks like one word."""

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


def is_wordlike(clean: np.ndarray) -> bool:
    """A word is a few strokes with bare paper between them; grain, leaves and faces are not."""
    return len(clean) >= 8 and haze(clean) < 2 and 0.6 < _strokes(clean) < MOST_STROKES


def is_plainly_one_line(word: Word) -> bool:
    """A quick test that most word images pass: columns cross few strokes, and one piece spans much of the height."""
    ink = 255 - to_height(word.source, min(len(word.source), 100))
    heights = cv2.connectedComponentsWithStats((ink > 0.3 * ink.max()).view(np.uint8))[2][1:, cv2.CC_STAT_HEIGHT]
    return bool(heights.max(initial=0) > 0.6 * len(ink) and strokes_down(255 - ink) < 2)
