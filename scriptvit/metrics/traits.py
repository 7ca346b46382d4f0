"""Plain measures of a hand: slant, thickness, darkness and width."""

from collections.abc import Sequence

import cv2
import numpy as np

TRAITS = ("slant", "thickness", "darkness", "width")


def as_ink(word: np.ndarray) -> np.ndarray:
    """uint8, dark on white -> float32, 0 for paper and 1 for black."""
    return 1 - word / np.float32(255)


def gradients(ink: np.ndarray, blur: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """The change in ink for each pixel down and across, with paper beyond the edges."""
    ink = np.pad(ink.astype(np.float32), 2 + round(2 * blur))
    ink = cv2.GaussianBlur(ink, (0, 0), blur) if blur else ink
    return cv2.Scharr(ink, -1, 0, 1, scale=1 / 32), cv2.Scharr(ink, -1, 1, 0, scale=1 / 32)


def slant(ink: np.ndarray, blur: float = 0.7) -> float:
    """The lean of the steep strokes, in degrees to the right of upright. NaN if there are none.

    >>> round(slant(np.pad(np.ones((40, 3)), 5)))
    0
    """
    down, across = gradients(ink, blur)
    lean = np.arctan2(down * np.sign(across), np.abs(across))
    strength, centre = down**2 + across**2, 0.0
    for _ in range(4):  # the window follows the mean, so that it does not pull a strong slant towards upright
        weight = strength * (np.abs(lean - centre) < np.radians(45))
        if not weight.any():
            return float("nan")
        centre = float((weight * lean).sum() / weight.sum())
    return float(np.degrees(centre))


def darkness(ink: np.ndarray) -> float:
    """The ink along the middle of the strokes, from 0 to 1: the 90th percentile of the inked pixels."""
    return float(np.percentile(ink[ink >= 0.3 * ink.max()], 90))


def thickness(ink: np.ndarray) -> float:
    """The pen's width in pixels: twice the area of the ink over the length of its edge."""
    solid = np.minimum(ink / max(darkness(ink), 1e-3), 1)
    return float(2 * solid.sum() / max(np.hypot(*gradients(solid)).sum(), 1e-3))


def busy_rows(ink: np.ndarray) -> np.ndarray:
    """(row,): how much ink and how many edges each row has."""
    return np.convolve(np.abs(np.diff(ink, axis=1)).sum(1) + ink.sum(1) / 2, np.ones(3), "same")


def body_rows(ink: np.ndarray) -> tuple[int, int]:
    """The first row of the small letters' bodies and the row under them, in a word about 32 px high."""
    busy = busy_rows(ink)
    body = np.flatnonzero(busy >= 0.58 * busy.max())
    return int(body[0]), int(body[-1]) + 1


def hand_traits(words: Sequence[np.ndarray], symbols: int) -> dict[str, float]:
    """The traits of one writer's uint8 words, which hold this many `symbols`. Width is in pixels a symbol."""
    inks = [as_ink(word) for word in words]
    measured = {
        trait.__name__: float(np.nanmean([trait(ink) for ink in inks])) for trait in (slant, thickness, darkness)
    }
    return measured | {"width": sum(word.shape[1] for word in words) / (symbols or np.nan)}
