"""Words side by side."""

from collections.abc import Sequence

import numpy as np


def set_line(words: Sequence[np.ndarray]) -> np.ndarray:
    """uint8 words of one height -> one line, with half that height between words and no margin."""
    gap = np.full((len(words[0]), len(words[0]) // 2), 255, np.uint8)
    return np.hstack([part for word in words for part in (gap, word)][1:])
