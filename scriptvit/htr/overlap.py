"""Whether two outlines on a page mark the same line."""

from collections.abc import Sequence

import numpy as np

SAME_LINE = 0.5  # the least overlap of two boxes around one line


def box_of(polygon: np.ndarray, size: Sequence[float]) -> np.ndarray:
    """(left, top, right, bottom) as shares of the page's `size`, so that files in different units compare."""
    if not len(polygon):
        return np.zeros(4)
    scaled = polygon / (size if all(size) else 1)
    return np.concatenate([scaled.min(0), scaled.max(0)])


def overlaps(box: np.ndarray, others: Sequence[np.ndarray]) -> np.ndarray:
    """The intersection over the union of a box with each of the others.

    >>> overlaps(np.array([0, 0, 2, 1]), [np.array([1, 0, 2, 1]), np.array([0, 1, 2, 2])]).tolist()
    [0.5, 0.0]
    """
    boxes = np.reshape(others, (-1, 4))
    shared = (np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])).clip(0).prod(1)
    union = (box[2:] - box[:2]).prod() + (boxes[:, 2:] - boxes[:, :2]).prod(1) - shared
    return shared / np.maximum(union, 1e-12)
