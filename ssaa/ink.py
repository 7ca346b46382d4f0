"""Stage 3: which pixels are ink."""

import cv2
import numpy as np

THIN = 0.8  # a median that keeps less of the ink than this is erasing strokes, not specks


def ink_mask(word: np.ndarray) -> np.ndarray:
    """uint8 (row, col), dark on light -> bool: Otsu's threshold, then a 3 x 3 median. A blank image has no ink.

    The median is left out where the pen is so thin that it would erase the writing.

    >>> word = np.full((9, 9), 255, np.uint8); word[:, 3:6] = 40; word[0, 0] = 40
    >>> int(ink_mask(word).sum()), bool(ink_mask(np.full((9, 9), 255, np.uint8)).any())
    (27, False)
    """
    if word.min() == word.max():
        return np.full(word.shape, word.max() < 128)
    mask = cv2.threshold(np.ascontiguousarray(word), 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]
    smooth = cv2.medianBlur(mask, 3)
    return (smooth if cv2.countNonZero(smooth & mask) >= THIN * cv2.countNonZero(mask) else mask).view(bool)
