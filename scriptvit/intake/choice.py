"""Which words show a hand best: those that are typical of it, clean and long."""

from collections.abc import Sequence

import cv2
import numpy as np

from scriptvit.intake.word import Word

FEWEST = 6  # fewer words than this cannot say what is typical
ODD = 3.0  # a word is untypical if one of its traits lies this many of the usual deviations from the median
LEAST_DEVIATIONS = (0.11, 0.09, 0.16, 0.22, 0.14, 0.14)  # of `_traits`: less than this is no difference in a hand
PRINTED = 0.57  # of `_squareness`: most typeset words are above it, and most handwritten ones far below
APART = 0.17  # how much squarer print must be than the rest, or it is only the neater half of a neat hand
SURE = 0.3  # a crop that is less surely one whole, clean word is not used unasked


def stroke_count(word: Word) -> float:
    """How many strokes a row through the word's middle half crosses, on average: roughly twice its letters."""
    ink = 255 - word.pixels[len(word.pixels) // 4 : -len(word.pixels) // 4]
    inked = ink > 0.4 * ink.max()
    return np.count_nonzero(inked[:, 1:] > inked[:, :-1]) / len(ink)


def most_useful(words: Sequence[Word], count: int, only_typical: bool = False) -> list[int]:
    """Up to `count` positions in `words`, in order. Untypical words come last or, if `only_typical`, not at all."""
    if len(words) <= count and not only_typical:
        return list(range(len(words)))
    oddness, worth = _oddness(words), np.array([stroke_count(word) for word in words])
    if any(word.photo for word in words):  # on a page, what is very long may well be two words
        worth = np.minimum(worth, np.percentile(worth, 85)) * [word.sure**2 for word in words] / (1 + oddness / ODD)
    typical = (oddness < ODD) & [word.sure > SURE for word in words]
    order = np.lexsort((-worth, ~typical))[: min(count, typical.sum()) if only_typical and typical.any() else count]
    return sorted(order.tolist())


def _oddness(words: Sequence[Word]) -> np.ndarray:
    """How far each word is from the usual one, in its most unusual trait. Print beside handwriting is odd."""
    if len(words) < FEWEST:
        return np.zeros(len(words))
    printed, traits = _printed(words), np.array([_traits(word) for word in words])
    photos = np.array([id(word.photo) for word in words])
    for photo in set(photos.tolist()):  # lengths compare only within a photo; word images go by their pen
        own = photos == photo
        if photo == id(None):
            traits[own, 1:4] -= traits[own, 1:2]
        traits[own, :4] -= np.median(traits[own & ~printed if (own & ~printed).any() else own, :4], 0)
    off = np.abs(traits - np.median(traits[~printed], 0))
    return (off / np.maximum(1.5 * np.median(off[~printed], 0), LEAST_DEVIATIONS)).max(1) + 2 * ODD * printed


def _traits(word: Word) -> list[float]:
    """Darkness, pen, the small letters' band, the spread of the ink, the thickest blot, and slant."""
    own = word.measures
    shown = cv2.copyMakeBorder(255 - word.source, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    depth = cv2.distanceTransform((shown > 128 * own.darkness).view(np.uint8), cv2.DIST_L2, 3).max()
    lengths = own.darkness, own.thickness, own.band, own.spread, (depth + 1) / (own.thickness + 1)
    return [*np.log(lengths), own.shear / (own.upright + 1e-6)]


def _printed(words: Sequence[Word]) -> np.ndarray:
    """Short words cannot tell, so each goes with its neighbours. If nearly all are printed, print is the style."""
    long = [n for n, word in enumerate(words) if word.source.shape[1] > 6 * word.measures.band]
    if len(long) < 3:
        return np.zeros(len(words), bool)
    square = np.array([_squareness(words[n]) for n in long])
    square = np.median([square, np.pad(square, 1, "reflect")[2:], np.pad(square, 1, "reflect")[:-2]], 0)
    square = np.interp(np.arange(len(words)), long, square)
    printed = square > PRINTED
    if not printed.any() or (~printed).sum() < max(3, 0.05 * len(words)):
        return np.zeros(len(words), bool)
    return printed & (np.median(square[printed]) - np.median(square[~printed]) > APART)


def _squareness(word: Word) -> float:
    """How abruptly the ink begins at the top of the small letters and ends at their foot, from 0 to about 1."""
    rows = np.concatenate([[0], (255 - word.source).sum(1, dtype=float).cumsum()])
    step = word.measures.band / 12
    rows = np.diff(np.interp(np.arange(-3 * step, len(rows) + 3 * step, step), np.arange(len(rows)), rows))
    rises = (rows[2:] - rows[:-2]) / rows.max()
    return float(rises.max() - rises.min()) / 2
