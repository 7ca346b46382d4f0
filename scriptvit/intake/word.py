"""One image -> a word as the model sees it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from math import ceil

import cv2
import numpy as np

from scriptvit.alphabet import to_symbols
from scriptvit.errors import InputError
from scriptvit.intake.decode import ImageSource, to_grey, upright
from scriptvit.intake.level import ZOOM, Measures, Pose, halve, level, measure, poses, stroke_level, top_on_canvas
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
class Levelled:
    pose: Pose
    forward: np.ndarray  # (2, 3): (col, row, 1) of a word's `source` -> (col, row) of its `pixels`


@dataclass(frozen=True, eq=False)
class Word:
    """A clean word. `pixels` and `source` show the same ink, dark on white: edge to edge, unless it is `levelled`."""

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
    levelled: Levelled | None = None
    colour: tuple[float, ...] | None = None  # of its ink on white paper, if its image has colours and is no `photo`

    @cached_property
    def measures(self) -> Measures:
        return measure(self.source)

    @cached_property
    def forward(self) -> np.ndarray:
        """(2, 3): (col, row, 1) of `source` -> (col, row) of `pixels`. The first pixel's corner is (0, 0) in both."""
        down, across = np.divide(self.pixels.shape, self.source.shape)
        return self.levelled.forward if self.levelled else np.array([[across, 0, 0], [0, down, 0]])

    @cached_property
    def backward(self) -> np.ndarray:
        return cv2.invertAffineTransform(self.forward)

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
        row, col = self.place((self.backward @ (col, row, 1))[None, ::-1])[0]
        return row, col

    def symbols_at(self, cols: np.ndarray, named: bool = False) -> np.ndarray:
        """The symbol at each of these columns of `pixels`, if the text divides the word evenly; else empty strings."""
        symbols = np.array(to_symbols(self.text, named) or [""], object)
        along = np.interp(cols, [0, self.pixels.shape[1]], self.span)
        return symbols[np.minimum(len(symbols) - 1, (along * len(symbols)).astype(int))]

    def unlevelled(self, height: int) -> "Word":
        return replace(self, pixels=to_height(self.source, height), levelled=None) if self.levelled else self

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


def level_words(words: Sequence[Word], canvas: tuple[int, int]) -> list[Word]:
    """One hand's words, upright and at one scale and darkness, each on as many rows as the canvas has."""
    levelled = []
    # A stored word has lost its photo, and is named after it.
    photos = [word.photo or (None if word.warp is None else word.name.rpartition(" #")[0]) for word in words]
    for word, pose in zip(words, poses([word.measures for word in words], photos)):
        pose = replace(pose, scale=min(pose.scale, 2 * canvas[0] / len(word.source)))
        ink, forward = level(word.source, pose)
        if (
            over := max(len(ink) / canvas[0], ink.shape[1] / canvas[1]) / ZOOM
        ) > 1:  # it shrinks, so nothing is clipped
            ink, forward = level(word.source, pose := replace(pose, scale=0.94 * pose.scale / over))
        ink, forward = halve(ink)[: canvas[0], : canvas[1]], forward / ZOOM
        top = top_on_canvas(len(ink), forward[1] @ (0, pose.middle, 1), canvas[0])
        forward[1, 2] += top
        pixels = 255 - cv2.copyMakeBorder(ink, top, canvas[0] - top - len(ink), 0, 0, cv2.BORDER_CONSTANT)
        levelled.append(replace(word, pixels=pixels, levelled=Levelled(pose, forward)))
    return levelled


def colour_on_white(clean: np.ndarray, colours: Callable[[np.ndarray], np.ndarray]) -> tuple[float, ...] | None:
    """The RGB of the strokes' middles, over that of the paper. `colours` takes a mask of `clean` to (pixel, RGB)."""
    strokes, paper = 255 - clean >= 0.9 * stroke_level(255 - clean), clean == 255
    if not paper.any() or not strokes.any():
        return None
    ratio = np.median(colours(strokes), 0) / np.maximum(1, np.median(colours(paper), 0))
    return tuple((255 * ratio.clip(0, 1)).tolist()) if ratio.mean() < 1 else None  # chalk is written as grey ink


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
    image = upright(source, name)[0]
    found = find_ink(to_grey(image))
    if found is None:
        raise InputError(f"{name} is blank: remove it, or give an image with writing on it.")
    clean, (top, left, _, _) = found
    if clean.shape[1] > WIDEST * clean.shape[0]:
        raise InputError(f"The ink in {name} is over {WIDEST} times as wide as high: crop it to a few words.")
    if strokes_down(clean) > MOST_STROKES_DOWN:
        raise InputError(f"{name} shows several lines of writing, or no writing: crop it to one word or one line.")
    colour, step = None, 1 + len(clean) // 100
    if image.mode in ("RGB", "RGBA"):
        pixels = np.asarray(image)[top : top + len(clean) : step, left : left + clean.shape[1] : step, :3]
        colour = colour_on_white(clean[::step, ::step], lambda where: pixels[where][::3])
    return Word(name, to_height(clean, height), clean, top, left, colour=colour)
