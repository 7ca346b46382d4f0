"""A picture -> the upright lines of writing on it."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from scriptvit.intake.decode import to_grey
from scriptvit.intake.page.flat import Flat, flatten
from scriptvit.intake.page.lines import TextLine, find_lines

MOST_PIXELS = 3_500_000  # that are worked on
CUT_OFF = 0.2  # a line that meets the image's edge in this share of its columns is only partly in the picture
PLAIN = 7  # how many times more writing stands out from its paper than the paper varies


@dataclass(frozen=True, eq=False)
class Page:
    photo: np.ndarray  # uint8 (row, col, RGB), upright
    zoom: float  # how many times larger the user's image is
    flat: Flat
    lines: list[TextLine]

    def to_image(self, back: np.ndarray) -> np.ndarray:
        """A (3, 3) that leads to `photo` -> one that leads to the user's image."""
        return np.diag([self.zoom, self.zoom, 1]) @ back


def read_page(image: Image.Image, zoom: float, one_line: bool = False, most: int = MOST_PIXELS) -> Page | None:
    """What `upright` gives -> the lines of writing on it, if there are any."""
    photo, shrink = _working_copy(image, most)
    zoom /= shrink
    if min(photo.shape[:2]) < 8 or (flat := flatten(photo)) is None or not (lines := find_lines(flat, one_line)):
        return None
    if _contrast(flat, lines) < PLAIN:
        return None
    if _upside_down(lines) > (0 if flat.sideways else 1):
        flat = flat.turned_over()
        lines = find_lines(flat, one_line)
    return Page(photo, zoom, flat, lines) if lines else None


def is_one_line(image: Image.Image) -> bool:
    """Whether an upright image shows at most one line of writing, whatever its size and shape.

    A line's image often shows a part of the lines above and below it, which its edges cut off. Those do not count.
    """
    photo = _working_copy(image, MOST_PIXELS)[0]
    if min(photo.shape[:2]) < 16 or (flat := flatten(photo)) is None or len(lines := find_lines(flat)) < 2:
        return True
    rim = cv2.erode(flat.inside, np.ones((5, 1), np.uint8), borderValue=0) == 0
    whole = [line for line in lines if _share_at(rim, line) < CUT_OFF and _strokes_across(line) >= 3]
    if len(whole) < 2:
        return True
    main = max(whole, key=lambda line: line.ink)
    return _strokes_across(main) < 5 or not any(
        line.density > 0.45 * main.density and abs(line.middle - main.middle)[slice(*line.extent)].mean() > main.size
        for line in whole
    )


def _working_copy(image: Image.Image, most: int) -> tuple[np.ndarray, float]:
    """-> uint8 (row, col, RGB) of at most about `most` pixels, and its scale."""
    photo = np.asarray(image) if image.mode == "RGB" else cv2.cvtColor(to_grey(image), cv2.COLOR_GRAY2RGB)
    if (shrink := min((most / (image.width * image.height)) ** 0.5, 8000 / max(image.size))) >= 0.95:
        return photo, 1.0
    size = max(1, round(image.width * shrink)), max(1, round(image.height * shrink))
    return cv2.resize(photo, size, interpolation=cv2.INTER_AREA), shrink


def _share_at(rim: np.ndarray, line: TextLine) -> float:
    """The share of a line's inked columns in which its ink reaches the `rim`."""
    rows, cols = line.pixels()
    return len(np.unique(cols[rim[rows, cols]])) / len(np.unique(cols))


def _strokes_across(line: TextLine) -> int:
    """How many strokes its middle crosses: about two for each letter."""
    rows, cols = line.pixels()
    crossed = np.unique(cols[np.abs(rows - line.middle[cols]) <= 0.5])
    return int(np.count_nonzero(np.diff(crossed) > 1)) + 1


def _contrast(flat: Flat, lines: list[TextLine]) -> float:
    """How far the strokes lie below what is around them, over how much that varies. Scenes and textures score low."""
    ink, reach = np.zeros_like(flat.ink), int(lines[0].size) | 1
    for piece in (piece for line in lines for piece in line.pieces):
        ink[piece.rows, piece.cols] = 1
    near, edge = (cv2.dilate(ink, np.ones((side, side), np.uint8))[::2, ::2] for side in (max(9, reach), 5))
    around, light = (near > edge) & (flat.inside[::2, ::2] > 0), np.log(flat.grey[::2, ::2] + np.float32(10))
    sums, counts = (cv2.blur(values.astype(np.float32), (reach, reach)) for values in (light * around, around))
    below = sums / (counts + 1e-6) - light
    strokes = below[(ink[::2, ::2] > 0) & (counts > 0.01)]
    return float(strokes.mean() / (np.abs(below[around]).mean() + 1e-4)) if len(strokes) else 0.0


def _upside_down(lines: list[TextLine]) -> float:
    """Above 0 if it is likely, and above 1 if it is plain: more strokes rise than hang, and lines begin in a row."""
    below = np.concatenate([p.rows - line.middle[p.cols] for line in lines for p in line.pieces]) / lines[0].size
    rising, hanging = (np.count_nonzero((side * below > 0.4) & (side * below < 0.9)) + 1 for side in (-1, 1))
    ends = np.array([line.extent for line in lines]) / lines[0].size
    ragged = np.abs(np.diff(ends, axis=0)).clip(max=4).sum(0) / len(lines) + 0.3
    cues = float(np.log(hanging / rising)), float(np.log(ragged[0] / ragged[1]))
    return sum(cues) if len(lines) >= 5 and min(cues) > 0.1 else min(0.5, sum(cues))
