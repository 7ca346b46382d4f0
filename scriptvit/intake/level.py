"""Levelling: one scale, slant and darkness for a whole hand. Nothing here is learned.

Scaling each word to one height makes the o of "covers" three times as large as the o of "fringing". A levelled hand is
upright, and its o has one size in every word.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

ZOOM = 2  # words are levelled and drawn this many times finer than the model reads them
SIZE = 7.5  # of a levelled hand, as `Measures.size`; its small letters are then about 12 px high
DARKNESS = 0.8  # of a levelled word's strokes
MEASURED_ROWS = 96  # a larger word is shrunk before it is measured
SAMPLING_BLUR = 1.6  # px: the thickness that the thinnest line has in any image
ONE_SCALE = 0.14  # words whose log sizes spread less than this were scanned at one scale
OWN_SCALE = 5  # a photo with this many words shows its scale without help from the others


@dataclass(frozen=True)
class Measures:
    """What the ink of one word shows. Lengths are in its own pixels."""

    darkness: float
    thickness: float
    band: float  # the height over which most strokes are crossed, which follows the small letters
    spread: float  # the standard deviation of the ink's rows
    middle: float  # the row half way up the small letters
    shear: float  # the slant is `shear / upright`; both can be summed over words
    upright: float
    rows: int
    cols: int

    @property
    def size(self) -> float:
        return (self.band * self.spread) ** 0.5


@dataclass(frozen=True)
class Pose:
    """How one word is levelled."""

    scale: float
    slant: float  # columns to the right for each row up
    middle: float
    darkness: float


def measure(word: np.ndarray) -> Measures:
    """uint8 (row, col), dark on white, with some ink."""
    rows, cols = word.shape
    if (shrink := rows / MEASURED_ROWS) > 1.4:
        word = cv2.resize(word, (max(1, round(cols / shrink)), MEASURED_ROWS), interpolation=cv2.INTER_AREA)
    unit, ink = rows / len(word), cv2.copyMakeBorder(255 - word, 3, 3, 3, 3, cv2.BORDER_CONSTANT)
    level = stroke_level(ink)
    solid = cv2.min(ink, level) * np.float32(1 / level)
    down, across = _slopes(solid)
    amounts, places = solid.sum(1) + 1e-6, np.arange(len(solid)) - 2.5
    thickness = 2 * amounts.sum() / (cv2.sumElems(cv2.magnitude(down, across))[0] + 1e-3)
    spread = np.sqrt(amounts @ (places - amounts @ places / amounts.sum()) ** 2 / amounts.sum() + 0.1)
    crossed = np.abs(across).sum(1) + 1e-6
    band = ((crossed / crossed.max()) ** 2).sum()
    busy = cv2.GaussianBlur(crossed[None], (0, 0), len(solid) / 20, borderType=cv2.BORDER_CONSTANT)[0] ** 4
    down, across = _slopes(cv2.GaussianBlur(solid, (0, 0), max(0.6, 0.08 * (band * spread) ** 0.5)))
    thickness = np.sqrt(max(thickness**2 - SAMPLING_BLUR**2, 0.2 * thickness**2, 0.01))
    thickness, band, spread, middle = (unit * np.array([thickness, band, spread, busy @ places / busy.sum()])).tolist()
    shear, upright = float(np.vdot(down, across)), float(np.vdot(across, across))
    return Measures(level / 255, thickness, band, spread, middle, shear, upright, rows, cols)


def stroke_level(ink: np.ndarray) -> int:
    """uint8 ink -> its value along the middle of the strokes: the 90th percentile of the inked pixels."""
    counts = cv2.calcHist([ink], [0], None, [256], [0, 256]).ravel()
    counts[: max(1, int(0.3 * ink.max()))] = 0
    return max(1, int(np.searchsorted(lighter := counts.cumsum(), 0.9 * lighter[-1])))


def _slopes(ink: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.Scharr(ink, -1, 0, 1, scale=1 / 32), cv2.Scharr(ink, -1, 1, 0, scale=1 / 32)


def poses(words: Sequence[Measures], photos: Sequence[Hashable] | None = None) -> list[Pose]:
    """How to level one hand's words. Words that share a value of `photos`, other than None, share a scale."""
    groups: dict[Hashable, list[int]] = {}
    for number, photo in enumerate(photos or [None] * len(words)):
        groups.setdefault(number if photo is None else ("photo", photo), []).append(number)
    scales, loose = np.zeros(len(words)), [own for own in groups.values() if len(own) < OWN_SCALE]
    for own in (own for own in groups.values() if len(own) >= OWN_SCALE):
        scales[own] = SIZE / _usual_size([words[n] for n in own], np.ones(len(own)))
    if loose:
        own = [number for group in loose for number in group]
        zooms = np.repeat(_zooms([[words[n] for n in group] for group in loose]), [len(group) for group in loose])
        scales[own] = SIZE / _usual_size([words[n] for n in own], zooms) / zooms
    slant = np.clip(sum(word.shear for word in words) / (sum(word.upright for word in words) + 1e-6), -1.2, 1.2)
    return [Pose(float(scale), float(slant), word.middle, word.darkness) for word, scale in zip(words, scales)]


def _zooms(groups: Sequence[Sequence[Measures]]) -> np.ndarray:
    """How much larger than the others each group of words was scanned.

    The pen's thickness tells, since it does not depend on the letters. In a long word, so does the band.
    """

    def log_size(word: Measures) -> tuple[float, float, float]:
        return np.log(word.thickness), np.log(word.band), np.clip(word.cols / word.rows / 11, 0.2, 0.9)

    thickness, band, trust = np.array([np.mean([log_size(word) for word in group], 0) for group in groups]).T
    off = (1 - trust) * (thickness - np.median(thickness)) + trust * (band - np.median(band))
    heights = np.array([word.rows for group in groups for word in group])
    one_height = (
        len(heights) > 2 and np.ptp(heights) <= 0.2 * heights.max() and np.median(heights) > 0.93 * heights.max()
    )
    if not one_height and 1.5 * np.median(np.abs(off)) < ONE_SCALE:
        off = np.where(np.abs(off) > 3 * ONE_SCALE, off, 0)
    return np.exp(off)


def _usual_size(words: Sequence[Measures], zooms: np.ndarray) -> float:
    """The mean size, in which long words count most, and lone dots and dashes not at all."""
    sizes = np.log([word.size for word in words] / zooms)
    weights = np.minimum([word.cols for word in words] / zooms, 12 * np.exp(sizes))
    order = sizes.argsort()
    median = sizes[order][np.searchsorted(weights[order].cumsum(), weights.sum() / 2)]
    return float(np.exp(np.average(sizes.clip(median - 0.3, median + 0.3), weights=weights)))


def level(word: np.ndarray, pose: Pose) -> tuple[np.ndarray, np.ndarray]:
    """uint8 word -> uint8 ink, upright, cropped and `ZOOM` times the model's scale; and the (2, 3) map to it.

    The map takes (col, row, 1), with the corner of the first pixel at (0, 0).
    """
    ink, (rows, cols), scale = 255 - word, word.shape, ZOOM * pose.scale
    shrunk = np.ones(2)
    if scale < 0.7:  # a warp only samples, so most of the shrinking is done by averaging
        size = max(1, round(cols * scale / 0.85)), max(1, round(rows * scale / 0.85))
        ink, shrunk = cv2.resize(ink, size, interpolation=cv2.INTER_AREA), np.divide(size, (cols, rows))
    forward = np.array([[scale, scale * pose.slant, 3 - scale * min(0, pose.slant) * rows], [0, scale, 3]])
    warp = between_centres(forward / [*shrunk, 1])
    size = int(scale * (cols + abs(pose.slant) * rows)) + 7, int(scale * rows) + 7
    ink = cv2.convertScaleAbs(cv2.warpAffine(ink, warp, size, flags=cv2.INTER_CUBIC), alpha=DARKNESS / pose.darkness)
    left, top, wide, high = cv2.boundingRect((ink > 0.12 * 255).view(np.uint8))
    left, top = max(0, left - 2), max(0, top - 2)
    forward[:, 2] -= left, top
    return ink[top : top + high + 4, left : left + wide + 4], forward


def between_centres(forward: np.ndarray) -> np.ndarray:
    """A (2, 3) map with the first pixel's corner at (0, 0) -> the same with its centre there, as OpenCV takes it."""
    return np.column_stack([forward[:, :2], forward @ (0.5, 0.5, 1) - 0.5])


def halve(ink: np.ndarray) -> np.ndarray:
    """From `ZOOM` times the model's scale to the model's."""
    padded = cv2.copyMakeBorder(ink, 0, -len(ink) % ZOOM, 0, -ink.shape[1] % ZOOM, cv2.BORDER_CONSTANT)
    return cv2.resize(padded, None, fx=1 / ZOOM, fy=1 / ZOOM, interpolation=cv2.INTER_AREA)


def top_on_canvas(rows: int, middle: float, canvas_rows: int) -> int:
    """Where a word's first row goes: so that its middle is the canvas's, or as near to that as clips nothing."""
    return max(0, min(round(canvas_rows / 2 - middle), canvas_rows - rows))
