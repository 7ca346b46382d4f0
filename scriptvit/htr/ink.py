"""A line's grey pixels -> the ink that a reader sees."""

import cv2
import numpy as np

from scriptvit.errors import InputError
from scriptvit.intake.paper import is_light_on_dark
from scriptvit.intake.word import rescale

HEIGHT, WIDEST = 48, 200  # the second is in heights
FAINT = 0.15  # a line with less contrast than this is not brought up to black


def to_ink(grey: np.ndarray, name: str, stretch: float = 1.0, height: int = HEIGHT) -> np.ndarray:
    """-> uint8 (height, col): 0 is paper and 255 is the line's darkest ink. `stretch` widens it."""
    if grey.shape[1] > WIDEST * len(grey):
        raise InputError(f"{name} is over {WIDEST} times as wide as high: cut it into lines.")
    small = rescale(grey, height, max(1, round(grey.shape[1] * stretch * height / len(grey))))
    if np.median(small[::2, ::4]) < 100 and is_light_on_dark(small):
        small = 255 - small
    reach = int(0.65 * height) | 1
    paper = cv2.blur(cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((reach, reach), np.uint8)), (reach // 2 | 1,) * 2)
    darkness = 1 - small / (paper + np.float32(1e-3))
    ground, darkest = np.percentile(darkness[::2, ::2], [40, 99.5])
    return ((darkness - ground) * (255 / max(FAINT, darkest - ground))).clip(0, 255).astype(np.uint8)
