"""A line's pixels: a whole image, or what a polygon holds of a page."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from numpy.polynomial import Polynomial

from scriptvit.errors import InputError
from scriptvit.htr.markup import Markup
from scriptvit.intake.decode import ImageSource, decode
from scriptvit.intake.paper import corners_of

WORTH_IT = 0.95  # a line is straightened if that makes it lower than this share of its box


@dataclass(frozen=True, eq=False)
class Crop:
    """A line's pixels, and where they lie in the user's image."""

    grey: np.ndarray  # uint8 (row, col)
    polygon: np.ndarray  # (corner, 2) as (col, row)
    size: tuple[int, ...]  # (cols, rows) of that image
    place: Callable[[np.ndarray], np.ndarray]  # (point, 2) as (col, row) in `grey` -> the same in that image

    @classmethod
    def whole(cls, image: ImageSource | None, name: str) -> "Crop":
        if image is None:
            raise InputError(f"{name} has no image.")
        size = (grey := decode(image, name)).shape[::-1]
        return cls(grey, corners_of(size), size, np.asarray)


def cut_polygon(page: Callable[[], np.ndarray], markup: Markup, polygon: np.ndarray, name: str) -> Crop:
    """The page's stated size turns any unit into pixels, and fits a copy of the image at another size."""
    size = (grey := page()).shape[::-1]
    if not all(markup.size) and not markup.in_pixels:
        raise InputError(f"{name} is not measured in pixels, and its page has no size.")
    if len(polygon) < 3 or not np.isfinite(polygon).all():
        raise InputError(f"{name} has a bad polygon: it needs three points or more.")
    polygon = (
        (polygon * (np.divide(size, markup.size) if all(markup.size) else 1)).clip(0, size).round().astype(np.int32)
    )
    (left, top), (right, bottom) = polygon.min(0), polygon.max(0)
    own = (
        cv2.fillPoly(np.zeros((bottom - top + 1, right - left + 1), np.uint8), [polygon - (left, top)], 1)[:-1, :-1] > 0
    )
    if min(own.shape) < 4 or own.mean() < 0.02:
        raise InputError(f"{name} has a bad polygon: it is flat, or lies off the page.")
    inside = grey[top:bottom, left:right]
    paper = np.uint8(np.percentile(inside[own], 70))
    tops, rows = _course(own)
    down, across = np.broadcast_arrays(tops + np.arange(rows)[:, None], np.arange(len(tops)))
    masked = np.where(own, inside, paper)
    level = cv2.remap(masked, across.astype("f4"), down.astype("f4"), cv2.INTER_LINEAR, borderValue=int(paper))
    return Crop(level, polygon, size, partial(along, left + np.arange(len(tops)), top + tops))


def _course(own: np.ndarray) -> tuple[np.ndarray, int]:
    """A line's mask (row, col) -> the first row in each column of a strip that follows its slope and bend, and the
    strip's height. In a level box, a sloping line would be shrunk to fit."""
    filled = np.flatnonzero(own.any(0))
    first, end = own.argmax(0)[filled], len(own) - own[::-1].argmax(0)[filled]
    if len(filled) > 3 * np.median(end - first):
        middle = Polynomial.fit(filled, (first + end) / 2, 2, w=end - first)(np.arange(own.shape[1]))
        above, below = (first - middle[filled]).min(), (end - middle[filled]).max()
        if below - above < WORTH_IT * len(own):
            return middle + above, math.ceil(below - above)
    return np.zeros(own.shape[1]), len(own)


def along(cols: np.ndarray, tops: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(col, row) in a strip whose `cols` begin at the rows `tops` -> the same in the image that it was cut from."""
    col = points[:, 0] + cols[0]
    return np.stack([col, points[:, 1] + np.interp(col, cols, tops)], 1).astype(float)
