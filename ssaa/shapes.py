"""What a stroke is like: its slant, thickness, curvature, darkness, zone and loop."""

import cv2
import numpy as np

from scriptvit.intake.word import HEIGHT, rescale
from scriptvit.metrics.traits import as_ink, body_rows
from ssaa.strokes import Stroke

ROWS, BLUR = 48, 1.6  # directions are found at one size, whatever the source's
OUTSIDE = 1 / 3  # of a stroke's ink, above or below the letters' bodies, makes it an ascender or a descender
SMALLEST_LOOP = 0.04  # of the word's height, across


class Shapes:
    """Measures that are taken once at every pixel of a word, from which any of its strokes is described."""

    def __init__(self, source: np.ndarray, mask: np.ndarray) -> None:
        self.source, self.scale = source, ROWS / len(source)
        cols = max(1, round(source.shape[1] * self.scale))
        self.cols_scale = cols / source.shape[1]
        small = rescale(source, ROWS, cols)
        self.body = np.multiply(
            body_rows(as_ink(rescale(small, HEIGHT, -(-cols * HEIGHT // ROWS)))), len(source) / HEIGHT
        )
        framed = cv2.copyMakeBorder(mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
        self.depth = cv2.distanceTransform(framed, cv2.DIST_L2, 5)[1:-1, 1:-1]
        down, across = _slopes(cv2.copyMakeBorder(as_ink(small), 2, 2, 2, 2, cv2.BORDER_CONSTANT))
        # A direction is held as its doubled angle, in which a stroke's two edges agree.
        cos, sin = (
            cv2.GaussianBlur(part, (0, 0), BLUR)[2:-2, 2:-2] for part in (across**2 - down**2, 2 * across * down)
        )
        (cos_down, cos_across), (sin_down, sin_across), lean = _slopes(cos), _slopes(sin), np.arctan2(sin, cos) / 2
        turn = np.cos(lean) * (cos * sin_down - sin * cos_down) - np.sin(lean) * (cos * sin_across - sin * cos_across)
        self.fields = np.stack([cos, sin, np.abs(turn) / (2 * (cos**2 + sin**2) + 1e-12)])

    def describe(self, stroke: Stroke) -> dict[str, float | str | bool]:
        """Slant in degrees to the right of upright; thickness in source pixels, and curvature in radians for each."""
        rows, cols = stroke.mask.nonzero()
        rows, cols = rows + stroke.top, cols + stroke.left
        cos, sin, turn = self.fields[
            :, ((rows + 0.5) * self.scale).astype(int), ((cols + 0.5) * self.cols_scale).astype(int)
        ]
        above, below = np.count_nonzero(rows < self.body[0]), np.count_nonzero(rows >= self.body[1])
        outlines, nesting = cv2.findContours(stroke.mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        holes = [cv2.contourArea(outline) for outline, links in zip(outlines, nesting[0]) if links[3] >= 0]
        return {
            "slant": float(np.degrees(np.arctan2(sin.sum(), cos.sum()) / 2)),
            "thickness": max(1.0, 4 * float(self.depth[rows, cols].sum()) / len(rows) - 1.5),
            "curvature": float(np.partition(turn, len(turn) // 2)[len(turn) // 2]) * self.scale,
            "darkness": 1 - float(self.source[rows, cols].sum()) / len(rows) / 255,
            "zone": "body" if max(above, below) < OUTSIDE * len(rows) else "ascender" if above > below else "descender",
            "loop": bool(holes) and max(holes) > 2 + (SMALLEST_LOOP * len(self.source)) ** 2,
        }


def _slopes(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.Scharr(image, -1, 0, 1, scale=1 / 32), cv2.Scharr(image, -1, 1, 0, scale=1 / 32)
