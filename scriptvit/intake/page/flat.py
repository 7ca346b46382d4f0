"""A photo -> ink on a flat, level, evenly lit page."""

from dataclasses import dataclass

import cv2
import numpy as np

from scriptvit.intake.page.ruling import without_ruling
from scriptvit.intake.page.sheet import find_sheet, flattening
from scriptvit.intake.paper import corners_of, is_light_on_dark, lift_ink

THICKEST = 0.015  # of the longer side: what is thicker is shade and not a stroke
TURNS = np.radians(np.arange(-30, 30.1, 0.5))
SIDEWAYS = 1.6  # how much clearer the lines must be in a page turned by a quarter


@dataclass(frozen=True, eq=False)
class Flat:
    ink: np.ndarray  # uint8 (row, col): 0 is paper
    grey: np.ndarray  # uint8 (row, col): the photo itself, flattened
    level: int  # above it, a pixel is surely part of a stroke
    inside: np.ndarray  # uint8 (row, col): 1 where the sheet is, and is in the picture
    back: np.ndarray  # (3, 3) on (col, row, 1), to the photo
    on_desk: bool
    sideways: bool  # whether it was turned by a quarter, after which it may as well be upside down

    def turned_over(self) -> "Flat":
        half_turn = np.array([[-1, 0, self.ink.shape[1]], [0, -1, len(self.ink)], [0, 0, 1]])
        ink, grey, inside = (cv2.rotate(image, cv2.ROTATE_180) for image in (self.ink, self.grey, self.inside))
        return Flat(ink, grey, self.level, inside, self.back @ half_turn, self.on_desk, False)


def shift(across: float, down: float) -> np.ndarray:
    return np.array([[1.0, 0, across], [0, 1, down], [0, 0, 1]])


def turn(angle: float) -> np.ndarray:
    """The (3, 3) that levels a line which runs downhill at this angle."""
    return np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]])


def warped(image: np.ndarray, matrix: np.ndarray, shape: tuple[int, ...], flags: int = cv2.INTER_LINEAR) -> np.ndarray:
    """`matrix` counts from the corner of the first pixel, and OpenCV from its centre."""
    return cv2.warpPerspective(image, shift(-0.5, -0.5) @ matrix @ shift(0.5, 0.5), shape[::-1], flags=flags)


def flatten(photo: np.ndarray) -> Flat | None:
    """uint8 (row, col, RGB) -> the page; None if nothing on it is darker than its paper."""
    grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
    if np.median(grey[::8, ::8]) < 90 and _strokes_are_light(grey):
        photo, grey = 255 - photo, 255 - grey
    outline = find_sheet(photo)
    inside = np.full(grey.shape, outline is None, np.uint8)
    whole = corners_of(grey.shape[::-1]).astype("f4")
    if outline is not None:
        cv2.fillConvexPoly(inside, outline.round().astype(np.int32), 1)
    reach = max(15, int(THICKEST * max(grey.shape)), len(grey) // 4 * (grey.shape[1] > 3 * len(grey))) | 1
    paper = cv2.morphologyEx(cv2.blur(grey, (3, 3)), cv2.MORPH_CLOSE, np.ones((reach, reach), np.uint8))
    ink, level = lift_ink(grey, paper, inside)
    if ink is None:
        return None
    squared = flattening(outline, grey.shape)
    forth = np.eye(3) if squared is None else squared
    points = cv2.findNonZero((ink > level).view(np.uint8)).reshape(-1, 2).astype(np.float32)
    points = cv2.perspectiveTransform(points[None, :: 1 + len(points) // 8000], forth)[0]
    (angle, clear), (other, clearer) = (_skew(points, quarter, squared is not None) for quarter in (0, np.pi / 2))
    sideways = clearer > SIDEWAYS * clear and min(grey.shape) > max(grey.shape) / 3
    forth = turn(other if sideways else angle) @ forth
    corners = cv2.perspectiveTransform((whole if outline is None else outline)[None], forth)[0]
    forth = shift(*-corners.min(0).round()) @ forth
    shape = tuple(np.ptp(corners, axis=0).round().astype(int)[::-1].tolist())
    ink, inside = warped(ink, forth, shape), warped(inside, forth, shape, cv2.INTER_NEAREST)
    ink, grey = without_ruling(ink, level), warped(grey, forth, shape)
    return Flat(ink, grey, level, inside, np.linalg.inv(forth), outline is not None, sideways)


def _strokes_are_light(grey: np.ndarray) -> bool:
    """Chalk on a board, and not a sheet on a dark desk."""
    rows, cols = grey.shape
    return is_light_on_dark(grey) and is_light_on_dark(grey[rows // 3 : rows - rows // 3, cols // 3 : cols - cols // 3])


def _skew(points: np.ndarray, about: float, squared: bool) -> tuple[float, float]:
    """-> the angle near `about` along which the ink falls into the clearest lines, and how clear they are."""
    bin_ = max(1.0, float(np.ptp(points, axis=0).max()) / 400)
    clearness = []
    for angle in about + TURNS:
        rows = points @ np.array([-np.sin(angle), np.cos(angle)]) / bin_
        profile = np.pad(np.bincount((rows - rows.min()).astype(int)).astype(np.float32), 40)[None]
        fine, coarse = (cv2.GaussianBlur(profile, (0, 0), blur) for blur in (1, 14))
        clearness.append(float(((fine - coarse) ** 2).sum()))
    # People hold a camera nearly straight, and write nearly along the sheet's edge.
    weighed = np.array(clearness) * np.exp(-((TURNS / np.radians(14 if squared else 40)) ** 2))
    return about + TURNS[weighed.argmax()], float(weighed.max())
