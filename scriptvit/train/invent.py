"""Inventing hands from real ones, afresh each time, since there are too few writers to learn from and not by heart.

An invented hand has its own size, width, ascenders and pen. It may also have habits: each letter is bent in one way in
all its words, which only the same letter in a reference can reveal.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from scriptvit.intake.level import DARKNESS, ZOOM, stroke_level
from scriptvit.train.hands import CutWord

KNOT_ROWS = np.array([-26.0, -15.0, -5.0, 5.0, 15.0, 26.0])  # px from the middle, at which a letter's bend is given
BEND = 0.8  # px, of the strongest habits


@dataclass(frozen=True)
class Invention:
    rows: np.ndarray  # where the knot rows go
    stretch: float
    shear: float
    pen: float  # thinner below 0 and thicker above
    bends: np.ndarray  # (glyph, knot row, left and right, 2)
    widths: np.ndarray  # (glyph,) factors

    @classmethod
    def draw(cls, rng: np.random.Generator, glyphs: int, habits: float) -> "Invention":
        """`habits` is the chance that the hand has any."""
        size, stretch, shear, up, down = rng.normal(0, [0.09, 0.11, 0.05, 0.13, 0.16])
        body = KNOT_ROWS.clip(-6, 6)
        rows = np.exp(size) * (body + (KNOT_ROWS - body) * np.exp(np.where(KNOT_ROWS < 0, up, down)))
        strength = rng.uniform(0.35, 1) * (rng.random() < habits)
        bends = rng.normal(0, BEND * strength, (glyphs, len(KNOT_ROWS), 2, 2))
        bends[..., 1] += (KNOT_ROWS - 5)[:, None] * rng.normal(0, 0.11 * strength, (glyphs, 1, 1))
        pen = rng.uniform(1, 2.5) if rng.random() < 0.08 else rng.uniform(-1, 1) * (rng.random() < 0.6)
        return cls(rows, np.exp(size + stretch), shear, pen, bends, np.exp(rng.normal(0, 0.14 * strength, glyphs)))

    def apply(self, word: CutWord) -> CutWord:
        letters = np.flatnonzero(np.diff(word.positions, prepend=-1))
        (high, wide), glyphs = word.owner.shape, word.glyphs[letters]
        centres = np.maximum.accumulate(word.boxes()[letters, 1])
        edges = np.concatenate([[0], (centres[1:] + centres[:-1]) / 2, [wide]])
        moved = 5 + np.concatenate([[0.0], np.cumsum((np.diff(edges) + 1e-3) * self.stretch * self.widths[glyphs])])
        far = np.concatenate([[-200], KNOT_ROWS, [200]]), np.concatenate([[-200], self.rows, [200]])
        top, bottom = np.interp([-word.middle, high - word.middle], *far)
        rows = np.interp(np.arange(int(top) - 7, int(bottom) + 7) + 0.5, far[1], far[0])
        cols = np.arange(int(moved[-1]) + 6) + 0.5
        knots = (moved[:-1, None] + np.diff(moved)[:, None] * (0.2, 0.8)).ravel()
        bends = self.bends[glyphs].transpose(3, 1, 0, 2).reshape(2, len(KNOT_ROWS), -1)
        field = _blend(rows, KNOT_ROWS) @ bends @ _blend(cols, knots).T
        field[0] += np.interp(cols, [0, *moved, moved[-1] + 9], [-5, *edges, wide + 9]) + self.shear * rows[:, None]
        field[1] += rows[:, None] + word.middle
        field = np.ascontiguousarray(field.transpose(1, 2, 0), np.float32)
        owner = cv2.remap(word.owner, field - 0.5, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
        fine = cv2.resize(ZOOM * field - 0.5, None, fx=ZOOM, fy=ZOOM)
        ink = self._with_pen(cv2.remap(word.ink, fine, None, cv2.INTER_CUBIC))
        return cropped(replace(word, ink=ink, owner=owner, middle=7 - int(top)))

    def _with_pen(self, ink: np.ndarray) -> np.ndarray:
        if not self.pen:
            return ink
        cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
        other = cv2.dilate(ink, cross, iterations=1 + int(self.pen > 1.6)) if self.pen > 0 else cv2.erode(ink, cross)
        share = min(1, 0.6 * abs(self.pen))
        ink = cv2.addWeighted(ink, 1 - share, other, share, 0)
        return cv2.convertScaleAbs(ink, alpha=255 * DARKNESS / stroke_level(ink))


def _blend(places: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Smooth weights (place, knot)."""
    between = np.interp(places, knots, np.arange(len(knots)))
    near = (1 - np.abs(between[:, None] - np.arange(len(knots)))).clip(0)
    return near * near * (3 - 2 * near)


def cropped(word: CutWord) -> CutWord:
    left, top, wide, high = cv2.boundingRect((word.ink > 30).view(np.uint8))
    top, left = max(0, top // ZOOM - 1), max(0, left // ZOOM - 1)
    owner = word.owner[top : top + high // ZOOM + 3, left : left + wide // ZOOM + 3]
    ink = word.ink[ZOOM * top : ZOOM * (top + len(owner)), ZOOM * left : ZOOM * (left + owner.shape[1])]
    return replace(word, ink=ink, owner=owner, middle=word.middle - top)
