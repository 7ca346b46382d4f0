"""Words -> a line."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from scriptvit.alphabet import Symbols
from scriptvit.intake.word import rescale
from scriptvit.layout.hand import Sized


@dataclass(frozen=True, eq=False)
class Placed:
    symbols: Symbols
    ink: np.ndarray  # uint8 (row, col): 0 is paper
    top: int  # from the baseline, so mostly negative
    left: int

    @property
    def right(self) -> int:
        return self.left + self.ink.shape[1]


def side_by_side(words: Sequence[np.ndarray]) -> np.ndarray:
    """uint8 words -> one image, on which they are centred, with half the tallest's height between them."""
    rows = max(map(len, words))
    spare = [rows - len(word) for word in words]
    padded = [
        np.pad(word, ((n // 2, n - n // 2), (rows // 2, 0)), constant_values=255) for word, n in zip(words, spare)
    ]
    return np.hstack(padded)[:, rows // 2 :]


def set_lines(
    words: Iterable[Sized],
    x_height: float,
    space: float,
    rng: np.random.Generator,
    variation: float,
    width: float = np.inf,
) -> Iterator[list[Placed]]:
    """A paragraph's words on one baseline, about `space` apart, wrapped at `width`. A wider word is squeezed."""
    line: list[Placed] = []
    edge = drift = 0.0
    for word in words:
        ink = rescale(word.ink, len(word.ink), int(min(width, word.ink.shape[1])))
        drift = 0.6 * drift + 0.035 * variation * x_height * rng.standard_normal()
        # A slanted word overhangs its neighbour, so spaces are measured between the letters' bodies.
        first, last = _body_ends(ink, word.baseline, x_height)
        left: float = edge + space * np.exp(0.12 * variation * rng.standard_normal()) - first if line else 0
        left = max(left, line[-1].right + 0.5 * space) if line else 0
        if left + ink.shape[1] > width:
            yield line
            line, left = [], 0
        line.append(Placed(word.symbols, ink, round(drift - word.baseline), int(left)))
        edge = left + last
    yield line


def _body_ends(ink: np.ndarray, baseline: float, x_height: float) -> tuple[int, int]:
    band = ink[max(0, round(baseline - x_height)) : max(1, round(baseline))]
    inked = np.flatnonzero(band.max(0, initial=0) > ink.max() // 3)
    return (int(inked[0]), int(inked[-1]) + 1) if len(inked) else (0, ink.shape[1])


def stamp(sheet: np.ndarray, ink: np.ndarray, top: int, left: int) -> None:
    """Add ink to a sheet, without what falls off it."""
    under = sheet[max(0, top) : max(0, top + len(ink)), max(0, left) : max(0, left + ink.shape[1])]
    np.maximum(under, ink[max(0, -top) :, max(0, -left) :][: len(under), : under.shape[1]], out=under)


def line_image(line: Sequence[Placed], rim: int) -> np.ndarray:
    """uint8, dark on white, cropped to the line with a rim of paper."""
    top, bottom = min(word.top for word in line), max(word.top + len(word.ink) for word in line)
    sheet = np.zeros((bottom - top + 2 * rim, line[-1].right + 2 * rim), np.uint8)
    for word in line:
        stamp(sheet, word.ink, rim + word.top - top, rim + word.left)
    return 255 - sheet
