"""Which words show a hand best: those that are clean, long, and have many different letters."""

from collections.abc import Sequence

import cv2
import numpy as np

from scriptvit.intake.word import Word

SHORTLIST = 4  # times as many words as are wanted


def stroke_count(word: Word) -> float:
    """How many strokes a row through the word's middle half crosses, on average: roughly twice its letters."""
    ink = 255 - word.pixels[len(word.pixels) // 4 : -len(word.pixels) // 4]
    inked = ink > 0.4 * ink.max()
    return np.count_nonzero(inked[:, 1:] > inked[:, :-1]) / len(ink)


def most_useful(words: Sequence[Word], count: int) -> list[int]:
    """Positions in `words`, in order. Word images go by their strokes alone, and a tie goes to the earlier."""
    if len(words) <= count:
        return list(range(len(words)))
    worth = np.array([stroke_count(word) for word in words])
    if all(word.photo is None for word in words):
        return sorted(np.argsort(-worth, kind="stable")[:count].tolist())
    # On a page, what is very long may well be two words.
    worth = np.sqrt(worth * [word.source.shape[1] for word in words])
    worth = np.minimum(worth, np.percentile(worth, 92)) ** 0.7 * [word.sure**2 for word in words]
    shapes = {n: _shapes(words[n]) for n in np.argsort(-worth, kind="stable")[: SHORTLIST * count].tolist()}
    chosen, seen = [], set[bytes]()
    for _ in range(count):
        chosen.append(max(shapes, key=lambda n: worth[n] * (1 + len(shapes[n] - seen) / len(shapes[n]))))
        seen |= shapes.pop(chosen[-1])
    return sorted(chosen)


def _shapes(word: Word) -> set[bytes]:
    """Coarse pictures of each stretch of about one letter. Words with the same letters share many."""
    ink = cv2.resize(
        255 - word.pixels, (max(2, 5 * word.pixels.shape[1] // len(word.pixels)), 5), None, 0, 0, cv2.INTER_AREA
    )
    inked = ink > ink.mean()
    return {inked[:, col : col + 2].tobytes() for col in range(inked.shape[1] - 1)}
