"""Finding the sheet on the desk."""

import cv2
import numpy as np

SIDE, PEN = 400, 9  # the sheet is looked for at this size, at which no stroke is that thick
EDGE = 0.09  # a step in log brightness within two pixels; a shadow's edge is softer or has writing behind it
WRITTEN = 0.25  # how much darker than its paper a stroke is


def find_sheet(photo: np.ndarray) -> np.ndarray | None:
    """uint8 (row, col, RGB) -> the sheet's convex outline, float32 (corner, 2) as (col, row); None if it is all paper.

    Sharp edges part the picture into regions, and the sheet is the hull of those that hold writing.
    """
    shrink = min(1, SIDE / max(photo.shape))
    if min(photo.shape[:2]) * shrink < 60:
        return None
    small = cv2.resize(photo, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    bare = cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((PEN, PEN), np.uint8))
    smooth = np.log(cv2.medianBlur(bare, 5) + np.float32(20))
    warmth = 2 * (smooth[..., :1] - smooth[..., 2:])  # shade changes it little, so a smaller step in it counts
    steps = cv2.morphologyEx(np.dstack([smooth, warmth]), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(2)
    open_ground = cv2.erode((steps < EDGE).view(np.uint8), np.ones((3, 3), np.uint8))
    count, regions, stats, _ = cv2.connectedComponentsWithStats(open_ground, connectivity=4)
    if count < 2:
        return None
    # Thin strokes fade when a picture shrinks, so its darkest pixels are kept.
    reach = np.ones((max(1, round(0.7 / shrink)),) * 2, np.uint8)
    darkest = cv2.erode(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), reach)
    darkest = cv2.resize(darkest, small.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    depth = 1 - darkest / (cv2.cvtColor(bare, cv2.COLOR_RGB2GRAY) + np.float32(1))
    inside = regions * cv2.erode(open_ground, np.ones((5, 5), np.uint8))
    area = np.bincount(inside.ravel(), minlength=count) + 1
    writing, plain, light = (
        np.bincount(inside.ravel(), values.ravel(), count) for values in (depth > WRITTEN, depth < 0.1, bare.min(2))
    )
    paperlike = (stats[:, cv2.CC_STAT_AREA] > 0.015 * regions.size) & (np.arange(count) > 0)
    worth = paperlike * (writing + 1e-4 * area) * (plain / area) ** 2 * (light / area) ** 2
    if not worth.any():
        return None
    main = worth.argmax()
    tint = np.stack([np.bincount(inside.ravel(), smooth[..., n].ravel(), count) / area for n in range(3)], 1)
    unlike = np.ptp(tint - tint[main], axis=1)
    # A sharp shadow parts a sheet too. The other parts have the same tint, and writing or more light.
    written = (writing > 0.06 * writing[main]) & (writing > 0.15 * (area - plain)) & (unlike < 0.2)
    shaded = paperlike & (plain > 0.4 * area) & (written | ((tint[:, 1] > tint[main, 1]) & (unlike < 0.08)))
    hull = cv2.convexHull(cv2.findNonZero((shaded | (np.arange(count) == main))[regions].view(np.uint8)))
    if cv2.contourArea(hull) > 0.97 * regions.size:
        return None
    return ((hull[:, 0] + 0.5) / shrink).astype(np.float32)


def flattening(outline: np.ndarray | None, shape: tuple[int, ...]) -> np.ndarray | None:
    """The (3, 3) that makes a sheet a rectangle, if all its four corners are in the picture."""
    if outline is None or len(outline) < 4:
        return None
    corners = cv2.approxPolyN(outline[:, None], 4).reshape(-1, 2)
    middles, rim = (corners + np.roll(corners, 1, 0)) / 2, 0.01 * max(shape)
    cut_off = (middles < rim).any() or (middles > np.array(shape[1::-1]) - rim).any()
    if len(corners) != 4 or cut_off or cv2.contourArea(outline) < 0.965 * cv2.contourArea(corners):
        return None
    off_centre = corners - corners.mean(0)
    corners = corners[np.argsort(np.arctan2(off_centre[:, 1], off_centre[:, 0]))]
    sides = np.linalg.norm(corners - np.roll(corners, -1, 0), axis=1)
    first = int(np.argmax((np.roll(corners, -1, 0) - corners)[:, 0] / sides))  # the side that best runs to the right
    corners, sides = np.roll(corners, -first, 0), np.roll(sides, -first)
    width, height = sides[::2].mean(), sides[1::2].mean()
    return cv2.getPerspectiveTransform(corners, np.array([(0, 0), (width, 0), (width, height), (0, height)], "f4"))
