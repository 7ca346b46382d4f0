"""What a stroke is like: its slant, thickness, curvature, darkness, zone and loop."""

from collections.abc import Sequence

import cv2
import numpy as np

from scriptvit.intake.word import rescale
from scriptvit.metrics.traits import as_ink, body_rows
from ssaa.strokes import Stroke

ROWS, BLUR = 32, 1.1  # directions are found at one size, whatever the source's
SAMPLED = 1000  # pixels describe a stroke well enough, however sharp the photo
OUTSIDE = 1 / 3  # of a stroke's ink, above or below the letters' bodies, makes it an ascender or a descender
SMALLEST_LOOP = 0.04  # of the word's height, across


class Shapes:
    """Measures that are taken once at every inked pixel of some words, and summed to describe any strokes of them."""

    def __init__(self, sources: Sequence[np.ndarray], masks: Sequence[np.ndarray]) -> None:
        self.heights = [len(mask) for mask in masks]
        self.inked = [np.divmod(np.flatnonzero(mask), mask.shape[1]) for mask in masks]
        self.measures = np.vstack([_measure(s, mask, *pixels) for s, mask, pixels in zip(sources, masks, self.inked)])
        self.numbers, start = [np.zeros(mask.shape, np.int32) for mask in masks], 0
        for numbers, pixels in zip(self.numbers, self.inked):
            numbers[pixels] = np.arange(start, start := start + len(pixels[0]))

    def pixels(self, strokes: Sequence[Stroke]) -> tuple[np.ndarray, np.ndarray]:
        """-> an even sample of each stroke's pixels in turn, by their number among all inked ones; and their counts."""
        own = [self.numbers[stroke.image][stroke.window][stroke.mask] for stroke in strokes]
        own = [numbers[:: 1 + len(numbers) // SAMPLED] for numbers in own]
        return np.concatenate(own), np.array([len(numbers) for numbers in own])

    def describe(
        self, strokes: Sequence[Stroke], pixels: np.ndarray, counts: np.ndarray
    ) -> dict[str, np.ndarray | list]:
        """Slant in degrees to the right of upright; thickness in source pixels, and curvature in radians for each."""
        sums = np.add.reduceat(self.measures[pixels], counts.cumsum() - counts, dtype=float)
        cos, sin, turn, weight, depth, ink, above, below = sums.T / counts
        zone = np.where(np.maximum(above, below) < OUTSIDE, "body", np.where(above > below, "ascender", "descender"))
        return {
            "slant": np.degrees(np.arctan2(sin, cos) / 2),
            "thickness": np.maximum(1, 4 * depth - 1.5),
            "curvature": turn / (weight + 1e-30),
            "darkness": ink,
            "zone": zone.tolist(),
            "loop": np.array([_has_loop(stroke.mask, self.heights[stroke.image]) for stroke in strokes]),
        }


def _measure(source: np.ndarray, mask: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """(pixel, measure)"""
    small = as_ink(rescale(source, ROWS, max(1, round(source.shape[1] * ROWS / len(source)))))
    down, across = _slopes(cv2.copyMakeBorder(small, 2, 2, 2, 2, cv2.BORDER_CONSTANT))
    # A direction is held as its doubled angle, in which a stroke's two edges agree.
    cos, sin = (cv2.GaussianBlur(part, (7, 7), BLUR)[2:-2, 2:-2] for part in (across**2 - down**2, 2 * across * down))
    (cos_down, cos_across), (sin_down, sin_across), lean = _slopes(cos), _slopes(sin), np.arctan2(sin, cos) / 2
    turn = np.cos(lean) * (cos * sin_down - sin * cos_down) - np.sin(lean) * (cos * sin_across - sin * cos_across)
    scale, (top, bottom) = ROWS / len(source), body_rows(small)
    row = ((rows + 0.5) * scale).astype(int)
    cell = row * small.shape[1] + ((cols + 0.5) * (small.shape[1] / source.shape[1])).astype(int)
    directions = [field.ravel()[cell] for field in (cos, sin, np.abs(turn) * scale, 2 * (cos**2 + sin**2))]
    framed = cv2.copyMakeBorder(mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    depth = cv2.distanceTransform(framed, cv2.DIST_L2, 3)[rows + 1, cols + 1]
    return np.stack([*directions, depth, as_ink(source[rows, cols]), row < top, row >= bottom], 1, dtype=np.float32)


def _slopes(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.Scharr(image, -1, 0, 1, scale=1 / 32), cv2.Scharr(image, -1, 1, 0, scale=1 / 32)


def _has_loop(mask: np.ndarray, height: int) -> bool:
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    # A hole's outline runs the other way round, so its area has the other sign.
    return any(cv2.contourArea(outline, oriented=True) > 2 + (SMALLEST_LOOP * height) ** 2 for outline in outlines)
