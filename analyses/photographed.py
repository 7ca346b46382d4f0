"""Pages whose words are known, made to look like phone photos."""

from collections.abc import Sequence

import cv2
import numpy as np

from scriptvit.intake import Word
from scriptvit.intake.paper import corners_of

SHEET, PHOTO = (2100, 1500), (2400, 1800)


def set_page(words: Sequence[np.ndarray], places: Sequence[tuple[int, int]]) -> tuple[np.ndarray, np.ndarray]:
    """uint8 words and their (top, left) -> the sheet, and each pixel's word from 1, or 0."""
    sheet, labels = np.full(SHEET, 255, np.uint8), np.zeros(SHEET, np.uint16)
    for number, (word, (top, left)) in enumerate(zip(words, places), 1):
        window = np.s_[top : top + len(word), left : left + word.shape[1]]
        sheet[window] = np.minimum(sheet[window], word)
        labels[window][255 - word > 0.45 * (255 - int(word.min()))] = number
    return sheet, labels


def photograph(
    sheet: np.ndarray, labels: np.ndarray, rng: np.random.Generator, ruled: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Rule the sheet every `ruled` rows, lay it askew on a desk and shade it. -> the photo and its labels."""
    paper = np.full((*SHEET, 3), (238, 234, 226), np.float32)
    if ruled:
        for row in range(int(rng.integers(ruled)), SHEET[0], ruled):
            paper[row : row + 2] = 165, 180, 210
        paper[:, 70:72] = 215, 150, 150
    paper *= sheet[..., None] / np.float32(255)
    corners = corners_of(SHEET[::-1]).astype("f4")
    turn = cv2.getRotationMatrix2D((SHEET[1] / 2, SHEET[0] / 2), rng.uniform(-5, 5), 0.95)
    laid = cv2.transform(corners[None], turn)[0] + 150 + rng.uniform(-70, 70, (4, 2))
    warp = cv2.getPerspectiveTransform(corners, laid.astype(np.float32))
    grain = cv2.resize(rng.normal(1, 0.1, (40, 500)).astype(np.float32), PHOTO[::-1])
    desk = grain[..., None] * np.array([(150, 100, 55), (70, 70, 75), (175, 160, 140)][rng.integers(3)], np.float32)
    photo = cv2.warpPerspective(paper, warp, PHOTO[::-1], desk, borderMode=cv2.BORDER_TRANSPARENT)
    light = cv2.resize(rng.uniform(0.6, 1, (3, 3)).astype(np.float32), PHOTO[::-1], interpolation=cv2.INTER_LINEAR)
    shadow = cv2.circle(np.ones((240, 180), np.float32), rng.integers(180, size=2).tolist(), 55, 0.6, -1)
    light *= cv2.resize(cv2.GaussianBlur(shadow, (0, 0), 1.5), PHOTO[::-1])
    photo = cv2.GaussianBlur(photo, (0, 0), 0.7) * light[..., None] + 2.5 * rng.standard_normal((*PHOTO, 1), np.float32)
    return photo.clip(0, 255).astype(np.uint8), cv2.warpPerspective(labels, warp, PHOTO[::-1], flags=cv2.INTER_NEAREST)


def found_whole(crops: Sequence[Word], labels: np.ndarray) -> np.ndarray:
    """bool (word,): some crop has 90% of the word's ink, and no more of other words' than a tenth of that."""
    sizes = np.bincount(labels.ravel())[1:]
    found = np.zeros(len(sizes), bool)
    for crop in crops:
        corners = crop.outline()[:, ::-1].astype(np.float32)
        top, left, bottom, right = crop.box
        inked = cv2.dilate((crop.source < 250).view(np.uint8), np.ones((5, 5), np.uint8))
        own = corners_of(inked.shape[::-1]).astype("f4")
        under = labels[top:bottom, left:right]
        warp = cv2.getPerspectiveTransform(own, corners - np.array([left, top], np.float32))
        covered = cv2.warpPerspective(inked, warp, under.shape[::-1], flags=cv2.INTER_NEAREST) > 0
        held = np.bincount(under[covered], minlength=len(sizes) + 1)[1:]
        found[held.argmax()] |= held.max() >= 0.9 * sizes[held.argmax()] and held.sum() <= 1.1 * held.max()
    return found
