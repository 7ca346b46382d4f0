"""A photo -> ink on a flat, level, evenly lit page."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from scriptvit.intake.page.ruling import without_ruling
from scriptvit.intake.page.sheet import find_sheet, flattening
from scriptvit.intake.paper import corners_of, is_light_on_dark, lift_ink

THICKEST = 0.015  # of the longer side: what is thicker is shade and not a stroke
TURNS = np.radians(np.arange(-30, 30.1, 0.5))
BLURS = (0.3, 0.6)  # of a letter's size: the first suits crowded lines, and the second letters that stand apart
SIDEWAYS = 0.1  # how much more `grain` a page must have when it is turned by a quarter


@dataclass(frozen=True, eq=False)
class Flat:
    ink: np.ndarray  # uint8 (row, col): 0 is paper
    grey: np.ndarray  # uint8 (row, col): the photo itself, flattened
    level: int  # above it, a pixel is surely part of a stroke
    inside: np.ndarray  # uint8 (row, col): 1 where the sheet is, and is in the picture
    back: np.ndarray  # (3, 3) on (col, row, 1), to the photo
    on_desk: bool
    sideways: bool  # whether it was turned by a quarter, after which it may as well be upside down
    pen: float  # the usual width of a stroke, in pixels

    @cached_property
    def grain(self) -> float:
        """From -1 to 1: how plainly the ink, blurred until its letters merge, runs across the page and not down it.

        Each place has one vote, so that neither the edge of a column nor that of a book outweighs the lines.
        """
        mask = (self.ink > self.level).view(np.uint8)
        stats = cv2.connectedComponentsWithStats(mask)[2][1:]
        if not len(stats):
            return 0.0
        narrow = np.quantile(stats[:, 2:4].min(1), 0.5, weights=np.sqrt(stats[:, 4]), method="inverted_cdf")
        blurs = np.clip(np.multiply(BLURS, narrow), 0.7 * self.pen, 8 * self.pen)
        return max((_grain(mask, blur) for blur in set(blurs.tolist())), key=abs)

    def turned_over(self) -> "Flat":
        half_turn = np.array([[-1, 0, self.ink.shape[1]], [0, -1, len(self.ink)], [0, 0, 1]])
        ink, grey, inside = (cv2.rotate(image, cv2.ROTATE_180) for image in (self.ink, self.grey, self.inside))
        return Flat(ink, grey, self.level, inside, self.back @ half_turn, self.on_desk, False, self.pen)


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
    if outline is not None:
        cv2.fillConvexPoly(inside, outline.round().astype(np.int32), 1)
    usual = max(15, THICKEST * max(grey.shape), min(grey.shape) // 4 * (max(grey.shape) > 3 * min(grey.shape)))
    ink, level = lift_ink(grey, _paper(grey, max(usual, 3 * _broadest_pen(grey, inside))), inside)
    if ink is None or not (ink > level).any():
        return None
    widths = stroke_widths(ink > level)
    pen = float(np.quantile(widths, 0.5, weights=widths, method="inverted_cdf"))  # specks are many, but thin
    squared = flattening(outline, grey.shape)
    square = np.eye(3) if squared is None else squared
    points = cv2.findNonZero((ink > level).view(np.uint8)).reshape(-1, 2).astype(np.float32)
    points = cv2.perspectiveTransform(points[None, :: 1 + len(points) // 8000], square)[0]
    rim = corners_of(grey.shape[::-1]).astype("f4") if outline is None else outline

    def levelled(quarter: float) -> Flat:
        forth = turn(_skew(points, quarter, squared is not None)) @ square
        corners = cv2.perspectiveTransform(rim[None], forth)[0]
        forth = shift(*-corners.min(0).round()) @ forth
        shape = tuple(np.ptp(corners, axis=0).round().astype(int)[::-1].tolist())
        own = without_ruling(warped(ink, forth, shape), level, pen)
        sheet, back = warped(inside, forth, shape, cv2.INTER_NEAREST), np.linalg.inv(forth)
        return Flat(own, warped(grey, forth, shape), level, sheet, back, outline is not None, quarter != 0, pen)

    page = levelled(0)
    if page.grain < 0 and (turned := levelled(np.pi / 2)).grain > page.grain + SIDEWAYS:
        return turned
    return page


def stroke_widths(mask: np.ndarray) -> np.ndarray:
    """A bool image with some ink -> the ink's width at each pixel along the middle of its strokes."""
    depth = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)
    return 2 * depth[(depth >= cv2.dilate(depth, np.ones((3, 3), np.uint8))) & (depth > 0)]


def _grain(mask: np.ndarray, blur: float) -> float:
    shrink = max(min(1, 2 / blur), 4 / min(mask.shape))
    small = np.pad(cv2.resize(mask.astype(np.float32), None, None, shrink, shrink, cv2.INTER_AREA), 6)
    down, across = (np.square(change) for change in np.gradient(cv2.GaussianBlur(small, (0, 0), blur * shrink)))
    votes = 1 / (down + across + np.median((down + across)[small > 0]) + 1e-12)
    return float(((down - across) * votes).sum() / (((down + across) * votes).sum() + 1e-12))


def _paper(grey: np.ndarray, reach: float) -> np.ndarray:
    """The picture without whatever is dark and narrower than `reach`."""
    return cv2.morphologyEx(cv2.blur(grey, (3, 3)), cv2.MORPH_CLOSE, np.ones((int(reach) | 1,) * 2, np.uint8))


def _broadest_pen(grey: np.ndarray, inside: np.ndarray) -> float:
    """The width of a marker's strokes, or of a pen's seen from close, which would else be taken for shade."""
    shrink = min(1, 500 / np.sqrt(grey.size))
    small, sheet = (cv2.resize(image, None, None, shrink, shrink, cv2.INTER_AREA) for image in (grey, inside))
    ink, level = lift_ink(small, _paper(small, max(15, min(small.shape) / 4)), sheet)
    if ink is None or not (ink > 1.5 * level).any():
        return 0.0
    solid = cv2.morphologyEx((ink > 1.5 * level).view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    widths = stroke_widths(solid > 0)
    # A brush leaves many thin streaks beside its strokes. Where there is so much ink, the broad parts are no shadows.
    weights = widths if solid.mean() > 0.05 and sheet.all() else None
    usual = float(np.quantile(widths, 0.5, weights=weights, method="inverted_cdf"))
    return (usual - 2) / shrink  # shrinking widens even a hairline to two pixels


def _strokes_are_light(grey: np.ndarray) -> bool:
    """Chalk on a board, and not a sheet on a dark desk."""
    rows, cols = grey.shape
    return is_light_on_dark(grey) and is_light_on_dark(grey[rows // 3 : rows - rows // 3, cols // 3 : cols - cols // 3])


def _skew(points: np.ndarray, about: float, squared: bool) -> float:
    """The angle near `about` along which the ink falls into the clearest lines."""
    bin_ = max(1.0, float(np.ptp(points, axis=0).max()) / 400)
    clearness = []
    for angle in about + TURNS:
        rows = points @ np.array([-np.sin(angle), np.cos(angle)]) / bin_
        profile = np.pad(np.bincount((rows - rows.min()).astype(int)).astype(np.float32), 40)[None]
        fine, coarse = (cv2.GaussianBlur(profile, (0, 0), blur) for blur in (1, 14))
        clearness.append(float(((fine - coarse) ** 2).sum()))
    # People hold a camera nearly straight, and write nearly along the sheet's edge.
    weighed = np.array(clearness) * np.exp(-((TURNS / np.radians(14 if squared else 40)) ** 2))
    return about + TURNS[weighed.argmax()]
