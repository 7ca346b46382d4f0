"""The highlighted strokes on the user's own photo."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np
from PIL import Image

from scriptvit.errors import InputError
from scriptvit.intake.page.flat import shift, warped
from scriptvit.intake.word import Photo, Word

if TYPE_CHECKING:
    from ssaa.explanation import Explanation

MARKER, PEN, FRAME = np.array([1, 0.9, 0.15], np.float32), np.array([200, 25, 20], np.float32), (20, 101, 184)


def on_photos(results: Sequence["Explanation"]) -> Image.Image:
    """Each photo that a reference was cut from, one under another, with the strokes of all these explanations."""
    words = results[0].images
    pictures = {word.photo: word.photo.pixels.copy() for word in words if word.photo}
    if not pictures:
        raise InputError("There is no photo to draw on: the style is single words, or was loaded from a saved result.")
    for number, word in enumerate(words):
        if word.photo:
            _mark(pictures[word.photo], word.photo, word, np.any([r.labels[number] for r in results], 0))
    width = max(picture.shape[1] for picture in pictures.values())
    padded = [np.pad(p, ((0, 0), (0, width - p.shape[1]), (0, 0)), constant_values=255) for p in pictures.values()]
    return Image.fromarray(np.vstack(padded))


def _mark(picture: np.ndarray, photo: Photo, word: Word, strokes: np.ndarray) -> None:
    rim = max(3, len(strokes) // 9)
    corners = word.outline(-rim, -rim, tuple(np.add(strokes.shape, 2 * rim)))[:, ::-1] / photo.zoom
    left, top = corners.min(0).clip(0).astype(int)
    under = picture[top : int(corners[:, 1].max()) + 1, left : int(corners[:, 0].max()) + 1]
    onto = shift(-left, -top) @ np.diag([1 / photo.zoom, 1 / photo.zoom, 1]) @ word.warp @ shift(word.left, word.top)
    cover = warped(strokes.astype(np.float32), onto, under.shape[:2])
    distance = cv2.distanceTransform((cover < 0.5).view(np.uint8), cv2.DIST_L2, 5)
    halo = (0.8 * rim + 0.5 - distance).clip(0, 1)[..., None]
    marked = under * (1 + halo * (MARKER - 1)) + halo * MARKER * (255 - under) / 3
    under[:] = (marked + cover[..., None] * (PEN - marked)).clip(0, 255)
    cv2.polylines(picture, [corners.round().astype(np.int32)], True, FRAME, max(1, rim // 4), cv2.LINE_AA)
