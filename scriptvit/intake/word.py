"""One image -> a word as the model sees it."""

from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil

import cv2
import numpy as np

from scriptvit.alphabet import to_symbols
from scriptvit.errors import InputError
from scriptvit.intake.decode import ImageSource, decode
from scriptvit.intake.paper import Box, corners_of, find_ink

HEIGHT = 32
CANVAS_WIDTH = 224
MOST_STROKES_DOWN = 6
WIDEST = 100  # times the writing's height


@dataclass(frozen=True, eq=False)
class Photo:
    """A user's picture of a line or a page, for drawing on. Results never store it."""

    name: str
    pixels: np.ndarray  # uint8 (row, col, RGB), upright
    zoom: float  # how many times larger the user's image is
    spacing: float  # the usual gap between its words, in x-heights; NaN if no line has two


@dataclass(frozen=True, eq=False)
class Word:
    """A clean word. `pixels` and `source` show the same ink, edge to edge, dark on white."""

    name: str
    pixels: np.ndarray  # uint8 (row, col), as the model sees it
    source: np.ndarray  # uint8 (row, col), at the resolution of the user's image or of the flattened page
    top: int = 0  # where `source` lies in the user's upright image, before any `warp`
    left: int = 0
    text: str = ""  # what the user's image says, if that is known
    span: tuple[float, ...] = (0.0, 1.0)  # the part of that image's writing which this is, from left to right
    warp: np.ndarray | None = None  # (3, 3) on (col, row, 1), for a word that was cut from a flattened page
    photo: Photo | None = None
    sure: float = 1.0  # from 0 to 1: how plainly it is one whole, clean word

    def place(self, points: np.ndarray) -> np.ndarray:
        """Positions (point, 2) in `source`, as (row, col) -> the same positions in the user's image."""
        points = np.add(points, (self.top, self.left), dtype=float)
        if self.warp is None:
            return points
        return cv2.perspectiveTransform(points[None, :, ::-1], self.warp)[0, :, ::-1]

    def outline(self, top: int = 0, left: int = 0, shape: tuple[int, ...] | None = None) -> np.ndarray:
        """The corners (4, 2) in the user's image of a part of `source`; by default, of all of it."""
        return self.place((top, left) + corners_of((shape or self.source.shape)[::-1])[:, ::-1])

    def box_of(self, top: int, left: int, shape: tuple[int, ...]) -> Box:
        if self.warp is None:
            return self.top + top, self.left + left, self.top + top + shape[0], self.left + left + shape[1]
        corners = self.outline(top, left, shape).round().clip(0).astype(int)
        return (*corners.min(0).tolist(), *corners.max(0).tolist())

    @property
    def box(self) -> Box:
        """(top, left, bottom, right) in the user's image; the last two exclusive."""
        return self.box_of(0, 0, self.source.shape)

    def to_source(self, row: float, col: float) -> tuple[float, float]:
        """A position in `pixels` -> the same position in the user's image."""
        row, col = self.place(np.divide(self.source.shape, self.pixels.shape) * [(row, col)])[0]
        return row, col

    def symbols_at(self, cols: np.ndarray, named: bool = False) -> np.ndarray:
        """The symbol at each of these columns of `pixels`, if the text divides the word evenly; else empty strings."""
        symbols = np.array(to_symbols(self.text, named) or [""], object)
        along = np.interp(cols, [0, self.pixels.shape[1]], self.span)
        return symbols[np.minimum(len(symbols) - 1, (along * len(symbols)).astype(int))]

    def split(self, limit: int) -> list["Word"]:
        """Pieces at most `limit` wide, cut where there is least ink. Together they hold every column."""
        width = self.pixels.shape[1]
        if width <= limit:
            return [self]
        ink = np.convolve((255 - self.pixels).sum(0), [1, 2, 1], "same")
        cuts = [0]
        while (rest := width - cuts[-1]) > limit:
            even = rest / ceil(rest / (0.9 * limit))
            first, last = cuts[-1] + ceil(0.75 * even), cuts[-1] + min(limit, int(1.25 * even))
            off_centre = np.abs(np.arange(first, last + 1) - cuts[-1] - even)
            cuts.append(first + int((ink[first : last + 1] + off_centre).argmin()))
        scale = self.source.shape[1] / width
        return [
            replace(
                self,
                name=f"{self.name} (part {number})",
                pixels=self.pixels[:, start:end],
                source=self.source[:, round(start * scale) : round(end * scale)],
                left=self.left + round(start * scale),
                span=tuple(np.interp([start, end], [0, width], self.span).tolist()),
            )
            for number, (start, end) in enumerate(pairwise([*cuts, width]), 1)
        ]


def rescale(image: np.ndarray, height: int, width: int) -> np.ndarray:
    if image.shape == (height, width):
        return image
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if height < len(image) else cv2.INTER_CUBIC)


def strokes_down(clean: np.ndarray) -> float:
    """How many strokes a column crosses, on average. In a word it is one or two, and on a page one or two a line."""
    ink = 255 - clean[:, :: max(1, clean.shape[1] // 40)]
    inked = ink > 0.4 * ink.max()
    return int(np.count_nonzero(inked[1:] > inked[:-1])) / inked.shape[1]


def to_height(clean: np.ndarray, height: int) -> np.ndarray:
    return rescale(clean, height, max(1, round(clean.shape[1] * height / len(clean))))


def read_word(source: ImageSource, name: str, height: int = HEIGHT) -> Word:
    """Whiten the paper, crop to the ink and scale to `height`. The word keeps its full width."""
    found = find_ink(decode(source, name))
    if found is None:
        raise InputError(f"{name} is blank: remove it, or give an image with writing on it.")
    clean, (top, left, _, _) = found
    if clean.shape[1] > WIDEST * clean.shape[0]:
        raise InputError(f"The ink in {name} is over {WIDEST} times as wide as high: crop it to a few words.")
    if strokes_down(clean) > MOST_STROKES_DOWN:
        raise InputError(f"{name} shows several lines of writing, or no writing: crop it to one word or one line.")
    return Word(name, to_height(clean, height), clean, top, left)
