"""A line's pixels: a whole image, or what a polygon holds of a page."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.polynomial import Polynomial
from PIL import ExifTags, Image

from scriptvit.data.markup import MarkedLine, Markup
from scriptvit.data.xmlfile import XmlFile
from scriptvit.errors import InputError
from scriptvit.intake.decode import ImageSource, decode, opened_image
from scriptvit.intake.paper import corners_of
from scriptvit.intake.pdf import page_of

Place = Callable[[np.ndarray], np.ndarray]
MOST_MISFIT = 1.25  # a page whose stated shape is further than this from its image's was marked on another image
TALLEST = 5  # times its width; a taller outline is a vertical line, and not a single tall letter
UNDO_EXIF = {  # for the orientations that swap width and height
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}
WORTH_IT = 0.95  # a line is straightened if that makes it lower than this share of its box


@dataclass(frozen=True, eq=False)
class Crop:
    """A line's pixels, and where they lie in the user's image."""

    grey: np.ndarray  # uint8 (row, col)
    polygon: np.ndarray  # (corner, 2) as (col, row)
    size: tuple[int, ...]  # (cols, rows) of that image
    place: Place  # (point, 2) as (col, row) in `grey` -> the same in that image

    @classmethod
    def whole(cls, image: ImageSource | None, name: str) -> "Crop":
        if image is None:
            raise InputError(f"{name} has no image.")
        size = (grey := decode(image, name)).shape[::-1]
        return cls(grey, corners_of(size), size, np.asarray)


def marked_page(xml: XmlFile) -> np.ndarray:
    """The grey image that an ALTO or PAGE file marks, turned as that file's coordinates take it to be."""
    if (image := xml.image) is None:
        raise InputError(f"{xml.path} has no image: put {xml.markup.image or 'it'} beside it.")
    name, stated = str(image), xml.markup.size
    source = page_of(image, name, xml.page_number)
    grey = decode(source, name)
    if not all(stated):
        return grey
    # Some programs ignore a photo's EXIF orientation, which the page's stated size gives away.
    if isinstance(source, Path) and _misfit(grey.T, stated) < _misfit(grey, stated):
        with opened_image(source, name) as opened:
            undo = UNDO_EXIF.get(opened.getexif().get(ExifTags.Base.Orientation, 1))
        grey = grey if undo is None else np.asarray(Image.fromarray(grey).transpose(undo))
    if _misfit(grey, stated) > MOST_MISFIT:
        shapes = f"{stated[0]:g} x {stated[1]:g}, and {image} is {grey.shape[1]} x {len(grey)}"
        raise InputError(f"{xml.path} marks a page of {shapes}: give the image that it was made for.")
    return grey


def _misfit(grey: np.ndarray, size: tuple[float, ...]) -> float:
    """How many times more a page of `size` must be stretched in one direction than in the other to fit the image."""
    scales = np.abs(np.divide(grey.shape[::-1], size))
    return float(scales.max() / scales.min())


def cut_line(page: Callable[[], np.ndarray], markup: Markup, line: MarkedLine, name: str, turn: bool = True) -> Crop:
    """The page's stated size turns any unit into pixels, and fits a copy of the image at another size."""
    size = (grey := page()).shape[::-1]
    if not all(markup.size) and not markup.in_pixels:
        raise InputError(f"{name} is not measured in pixels, and its page has no size.")
    if len(line.polygon) < 3:
        raise InputError(f"{name} has a bad polygon: it needs three points or more.")
    scale = np.divide(size, markup.size) if all(markup.size) else 1
    polygon, baseline = (line.polygon * scale).clip(0, size).round().astype(np.int32), line.baseline * scale
    quarters = _quarter_turns(polygon, baseline, line.block.rotation, name) if turn else 0
    turned = np.rot90(grey, quarters)
    level, place = _cut_polygon(turned, _turned(polygon, size, quarters), name)
    return Crop(level, polygon, size, lambda points: _turned(place(points), turned.shape[::-1], -quarters))


def _quarter_turns(polygon: np.ndarray, baseline: np.ndarray, rotation: float, name: str) -> int:
    """How often a line must be turned anticlockwise for its baseline to run from left to right."""
    width, height = np.ptp(polygon, axis=0)
    if len(baseline) > 1 and np.ptp(baseline, axis=0).any():
        across, down = baseline[-1] - baseline[0]
        if abs(down) > abs(across):
            return (1 if down > 0 else 3) if height > width else 0
        # A baseline may also run backwards under upright right-to-left text, whose letters then stand above it.
        left, right = sorted((baseline[0], baseline[-1]), key=lambda point: point[0])
        below = polygon[:, 1] - np.interp(polygon[:, 0], *np.transpose([left, right]))
        return 2 if across < 0 and below.max() > -below.min() else 0
    quarters = round(-rotation / 90) % 4
    if quarters % 2 and height > width:
        return quarters
    if height > TALLEST * width and width >= 4:
        raise InputError(f"{name} is vertical, and has no baseline that says which way it runs: draw one.")
    return 2 if quarters == 2 else 0


def _turned(points: np.ndarray, size: tuple[int, ...], quarters: int) -> np.ndarray:
    """Where points of an image of `size` (cols, rows) lie once `np.rot90` has turned it so many times."""
    for _ in range(quarters % 4):
        points, size = np.stack([points[:, 1], size[0] - points[:, 0]], 1), size[::-1]
    return points


def _cut_polygon(grey: np.ndarray, polygon: np.ndarray, name: str) -> tuple[np.ndarray, Place]:
    """-> what the polygon holds, straightened and on plain paper, and the way back from that to `grey`."""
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
    return level, partial(along, left + np.arange(len(tops)), top + tops)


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
