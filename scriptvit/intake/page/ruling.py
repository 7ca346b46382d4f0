"""Removing ruled lines, and keeping the strokes that cross them."""

import cv2
import numpy as np

STEP = 4  # every fourth column is enough to follow a line
RUN, LONG = 0.06, 0.28  # of the page: a ruled line is straight for so long, and in all at least so long
STEEPEST = 0.16
TALLEST = 35  # pen widths: a shorter line may be the stem of a letter, however small the picture is


def without_ruling(ink: np.ndarray, level: int, pen: float = 1) -> np.ndarray:
    """uint8 ink of a level page -> the same without the long thin lines that run across it or down it."""
    side = max(ink.shape)
    ink = _without_lines_across(ink, level, side, pen)
    if len(ink) < side / 4:
        return ink
    return cv2.transpose(_without_lines_across(cv2.transpose(ink), level, side, pen))


def _without_lines_across(ink: np.ndarray, level: int, side: int, pen: float) -> np.ndarray:
    columns = cv2.dilate(np.ascontiguousarray(ink[:, ::STEP]), np.ones((3, 1), np.uint8))
    run = max(9, int(RUN * side / STEP)) | 1
    lines = np.zeros_like(columns)
    for rise in range(-int(STEEPEST * run * STEP / 2), int(STEEPEST * run * STEP / 2) + 1):
        kernel = np.zeros((2 * abs(rise) + 1, run), np.uint8)
        kernel[abs(rise) + np.linspace(-rise, rise, run).round().astype(int), np.arange(run)] = 1
        fits = cv2.erode(columns, kernel, borderValue=0)
        if cv2.countNonZero(fits):
            lines = cv2.max(lines, cv2.dilate(fits, kernel))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(
        cv2.dilate((lines > level / 6).view(np.uint8), np.ones((3, 9)))
    )
    long = stats[:, cv2.CC_STAT_WIDTH] > max(LONG * columns.shape[1], TALLEST * pen / STEP)
    long[0] = False
    if not long.any():
        return ink
    lines *= long[labels]
    # Along a line its darkness varies, and writing that runs on it adds to it. What is well above it is the pen's.
    lines = cv2.dilate(lines, np.ones((3, 3), np.uint8))
    lines = cv2.resize(lines, (lines.shape[1] * STEP, len(ink)), interpolation=cv2.INTER_NEAREST)[:, : ink.shape[1]]
    limit = cv2.addWeighted(lines, 1.3, cv2.compare(lines, 0, cv2.CMP_GT), 0.5 * level / 255, 0)
    pen = cv2.bitwise_and(ink, cv2.compare(ink, limit, cv2.CMP_GT))
    across = np.count_nonzero(lines[:, ::64]) / max(1, np.count_nonzero(np.diff(lines[:, ::64] > 0, axis=0)) / 2)
    bridged = cv2.morphologyEx(
        cv2.dilate(pen, np.ones((1, 3), np.uint8)), cv2.MORPH_CLOSE, np.ones((int(across) + 3 | 1, 1))
    )
    return cv2.min(ink, bridged)
