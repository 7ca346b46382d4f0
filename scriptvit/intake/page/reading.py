"""A picture -> the upright lines of writing on it."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from scriptvit.intake.decode import to_grey
from scriptvit.intake.page.flat import Flat, flatten
from scriptvit.intake.page.likeness import DOUBTFUL, NOT_WRITING, likeness
from scriptvit.intake.page.lines import TextLine, find_lines
from scriptvit.intake.page.upright import upright_evidence
from scriptvit.intake.page.words import find_cuts

MOST_PIXELS = 3_500_000  # that are worked on
SMALL_WRITING = 12  # pixels high; lower writing is enlarged, so that its dots and hairlines are not taken for specks
CUT_OFF = 0.2  # a line that meets the image's edge in this share of its columns is only partly in the picture
UPSIDE_DOWN = -0.7  # `upright_evidence` below which a page is turned over; nearly all pictures are upright
MARGIN_WEIGHT = 0.5  # too little to turn a page by itself, since some scripts have their ragged margin on the left
LINES_ASKED = 8  # the longest lines, which say which way up a page is


@dataclass(frozen=True, eq=False)
class Page:
    photo: np.ndarray  # uint8 (row, col, RGB), as its EXIF tag turns it
    zoom: float  # how many times larger the user's image is
    flat: Flat
    lines: list[TextLine]
    doubtful: bool = False  # whether it may show something other than writing
    turned_over: bool = False  # whether it was taken to be upside down

    def to_image(self, back: np.ndarray) -> np.ndarray:
        """A (3, 3) that leads to `photo` -> one that leads to the user's image."""
        return np.diag([self.zoom, self.zoom, 1]) @ back


def read_page(image: Image.Image, zoom: float, one_line: bool = False, most: int = MOST_PIXELS) -> Page | None:
    """What `upright` gives -> the lines of writing on it; None if it is blank, or plainly shows something else."""
    photo, shrink = _working_copy(image, most)
    if min(photo.shape[:2]) < 8 or (flat := flatten(photo)) is None or not (lines := find_lines(flat, one_line)):
        return None
    if lines[0].size < SMALL_WRITING and 4 * flat.ink.size <= most and flat.grain > 0.1:
        larger = cv2.resize(photo, None, None, 2, 2, cv2.INTER_CUBIC)
        if (finer := flatten(larger)) and (found := find_lines(finer, one_line)):
            photo, shrink, flat, lines = larger, 2 * shrink, finer, found
    if (like := likeness(flat, lines)) < NOT_WRITING:
        return None
    longest = sorted(lines, key=lambda line: -line.ink)[:LINES_ASKED]
    evidence = upright_evidence([cut.clean for cut in find_cuts(flat, longest)]) + MARGIN_WEIGHT * _margin_evidence(
        lines
    )
    turned_over = not flat.sideways and evidence < UPSIDE_DOWN
    if turned_over or (flat.sideways and evidence < 0):
        flat = flat.turned_over()
        lines = find_lines(flat, one_line)
    return Page(photo, zoom / shrink, flat, lines, like < DOUBTFUL, turned_over) if lines else None


def is_one_line(image: Image.Image) -> bool:
    """Whether an image shows at most one line of writing, whatever its size and shape."""
    photo = _working_copy(image, MOST_PIXELS)[0]
    return min(photo.shape[:2]) < 16 or (flat := flatten(photo)) is None or not are_several(flat, find_lines(flat))


def are_several(flat: Flat, lines: list[TextLine]) -> bool:
    """Whether there are two whole lines of some letters each, one under the other.

    A line's image often shows a part of the lines above and below it, which its edges cut off. Those do not count.
    """
    rim = cv2.erode(flat.inside, np.ones((5, 1), np.uint8), borderValue=0) == 0
    whole = [line for line in lines if _share_at(rim, line) < CUT_OFF and line.strokes >= 3]
    if len(whole) < 2:
        return False
    main = max(whole, key=lambda line: line.ink)
    apart = max(main.size, 3 * flat.pen)
    return main.strokes >= 5 and any(
        line.density > 0.45 * main.density and abs(line.middle - main.middle)[slice(*line.extent)].mean() > apart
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
    """The share of a line's inked columns in which its letters meet the `rim`."""
    rows, cols = line.pixels()
    cut = rim[rows, cols] & (np.abs(rows - line.middle[cols]) < 0.6 * line.size)
    return len(np.unique(cols[cut])) / len(np.unique(cols))


def _margin_evidence(lines: list[TextLine]) -> float:
    """From -1 to 1: above 0 if the lines begin in a row and end raggedly, as most upright writing does."""
    if len(lines) < 3:
        return 0.0
    ends = np.array([line.extent for line in lines]) / lines[0].size
    left, right = np.abs(np.diff(ends, axis=0)).clip(max=4).mean(0) + 0.3
    return float(np.log(right / left).clip(-1, 1))
