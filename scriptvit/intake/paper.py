"""Grey pixels -> ink: which way round the picture is, what is paper, and where the writing lies."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

Box = tuple[int, int, int, int]  # top, left, bottom, right; the last two exclusive
FAINTEST = 14  # of 255: less contrast than this is not writing
LEVELS = np.arange(256, dtype=np.float32)


def corners_of(size: ArrayLike) -> np.ndarray:
    """The corners (4, 2) of a rectangle at the origin. For (cols, rows) they run clockwise from the top left."""
    return np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * size


def find_ink(grey: np.ndarray) -> tuple[np.ndarray, Box] | None:
    """-> the writing cropped, dark on pure white, and its box in `grey`; or None if nothing is written.

    The paper is estimated again inside each tighter box, so that margins, whatever their colour, change nothing.
    """
    if grey.size < 6:
        return None
    if is_light_on_dark(grey):
        grey = 255 - grey
    top, left, found = 0, 0, None
    for _ in range(3):
        ink, level = lift_ink(grey, _paper(grey))
        if ink is None or (box := _writing_box(ink, level)) is None:
            break
        inside = np.s_[box[0] : box[2], box[1] : box[3]]
        found = 255 - ink[inside], (top + box[0], left + box[1], top + box[2], left + box[3])
        if found[0].size > 0.7 * grey.size:
            break
        # A rim of paper stays around the writing, so that a lone dot or dash is not taken for dark paper.
        rim = 2 + (box[2] - box[0]) // 20
        up, back = max(0, box[0] - rim), max(0, box[1] - rim)
        if _is_sheet(ink[inside], level, grey[inside]):
            rim, up, back = 0, box[0], box[1]
        grey, top, left = grey[up : box[2] + rim, back : box[3] + rim], top + up, left + back
    return found


def _is_sheet(ink: np.ndarray, level: int, grey: np.ndarray) -> bool:
    """Whether what was found is a solid piece of darker paper on a lighter ground."""
    return int(np.count_nonzero(ink > level)) > 0.9 * ink.size and min(grey.shape) >= 24


def _shrunk(grey: np.ndarray, side: int) -> np.ndarray:
    step = min(grey.shape) // side
    if step < 2:
        return grey
    whole = grey[: grey.shape[0] // step * step, : grey.shape[1] // step * step]
    return cv2.resize(whole, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)


def is_light_on_dark(grey: np.ndarray) -> bool:
    """The rim is mostly dark, and what stands out from its surroundings is light."""
    rim = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    darkest, lightest, _, _ = cv2.minMaxLoc(grey)
    if np.count_nonzero(rim < (darkest + lightest) / 2) < 0.6 * rim.size:
        return False
    small = _shrunk(grey, 64)
    detail = small.astype(np.float32) - cv2.medianBlur(small, max(3, min(small.shape) | 1))
    return bool((detail**3).sum() > 0)


def _paper(grey: np.ndarray) -> np.ndarray:
    small = _shrunk(grey, 16)
    reach = int(0.7 * min(small.shape)) | 1 if min(grey.shape) >= 24 else 2 * max(small.shape) + 1
    paper = cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((reach, reach), np.uint8))
    return cv2.resize(paper, grey.shape[::-1], interpolation=cv2.INTER_LINEAR)


def lift_ink(grey: np.ndarray, paper: np.ndarray, inside: np.ndarray | None = None) -> tuple[np.ndarray | None, int]:
    """-> ink (0 is paper, 255 is black), and the level above which a pixel is surely part of a stroke.

    Only the pixels `inside` count, where that mask is given.
    """
    # Paper is put at 200, not 255, so that its grain shows on both sides and can be measured on the light one.
    relative = cv2.divide(cv2.max(grey, 1), cv2.max(paper, 1), scale=200)
    lighter = cv2.calcHist([relative], [0], inside, [256], [0, 256]).ravel()[::-1].cumsum(dtype=np.float64)
    edge, quarter = np.searchsorted(lighter, [0.05 * (size := lighter[-1]), 0.25 * size])
    grain = float(quarter - edge)
    white = 255 - int(np.searchsorted(lighter, lighter[min(255, int(quarter + 3 * grain))] / 2))
    darkness = (255 * (1 - LEVELS / max(white, 1))).clip(0)
    clear = 255 - white + int(max(0.8 * FAINTEST, min(5 * grain, 40)))
    if clear > 254 or (inked := size - lighter[clear]) < 6:
        return None, 0
    peak = float(darkness[255 - np.searchsorted(lighter, size - 0.1 * inked)])
    floor = min(max(0.1 * peak, 3.5 * grain), 0.25 * peak)
    table = np.minimum(darkness, 2 * (darkness - floor)).clip(0).round().astype(np.uint8)
    ink = cv2.LUT(relative, table)
    return ink if inside is None else ink * inside, int(max(0.3 * peak, min(5 * grain, 0.5 * peak)))


def _writing_box(ink: np.ndarray, level: int) -> Box | None:
    """The box of the letters with their dots and accents, but without far specks or scraps of ruled line."""
    mask = (ink > level).view(np.uint8)
    count, _, stats, _ = cv2.connectedComponentsWithStatsWithAlgorithm(mask, 8, cv2.CV_32S, cv2.CCL_BBDT)
    left, top, width, height, area = stats[1:].T
    if count < 2 or area.max() < 6:
        return None
    bottom, right = top + height, left + width
    large = area >= 0.08 * area.max()
    body = large & (height >= 0.35 * height[large].max())
    size = bottom[body].max() - top[body].min()
    above, below = top[body].min() - bottom, top - bottom[body].max()
    ruled = (np.maximum(above, below) > 0.1 * size) & (width > 6 * height) & (width > 0.4 * size)
    level_with = ~ruled & (area >= max(2, (0.035 * size) ** 2)) & (above < 1.6 * size) & (below < 0.2 * size)
    kept = body | (large & level_with)
    for _ in range(20):  # small letters and marks join one after another, outwards
        near = kept | (level_with & (np.maximum(left[kept].min() - right, left - right[kept].max()) < 1.5 * size))
        if np.array_equal(near, kept):
            break
        kept = near
    return int(top[kept].min()), int(left[kept].min()), int(bottom[kept].max()), int(right[kept].max())
