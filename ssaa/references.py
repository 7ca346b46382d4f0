"""The style's words as an explanation shows them: at the source's resolution, with their ink found once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import pandas as pd

from scriptvit.alphabet import Symbols
from scriptvit.intake import Word
from scriptvit.intake.level import between_centres
from ssaa.ink import ink_mask
from ssaa.maps import scale_each, upsample
from ssaa.settings import Settings
from ssaa.shapes import Shapes
from ssaa.strokes import Stroke, find_strokes
from ssaa.whereabouts import Patches

COLUMNS = {
    **{"image": int, "name": str, "rank": int},
    **dict.fromkeys(("top", "left", "bottom", "right", "area"), int),
    **{"share": float, "symbols": str, "letter": str},
    **dict.fromkeys(("slant", "thickness", "curvature", "darkness"), float),
    **{"zone": str, "loop": bool},
}
SYMBOLS_NAMED = 3


@dataclass(frozen=True, eq=False)
class References:
    words: tuple[Word, ...]
    patch: tuple[int, int]
    grid: tuple[int, ...]  # (rows, cols) of patches
    named_symbols: bool = False

    @cached_property
    def masks(self) -> list[np.ndarray]:
        return [ink_mask(word.source) for word in self.words]

    @cached_property
    def patches(self) -> Patches:
        return Patches.of(self.words, self.grid, self.patch, self.named_symbols)

    def maps(self, scores: np.ndarray, settings: Settings) -> list[np.ndarray]:
        """Scores (image, row, col) -> a map on each word's source pixels, unmasked."""
        grids = scale_each(scores) if settings.scale_each_image else scores
        words = zip(grids, self.words)
        return [upsample(grid, self.patch, w.pixels.shape, w.source.shape, w.forward) for grid, w in words]

    def find(self, scores: np.ndarray, settings: Settings) -> list[Stroke]:
        areas = [word.forward[0, 0] * word.forward[1, 1] for word in self.words]
        limits = settings.percentile, settings.min_area, settings.strokes_per_image
        return find_strokes(self.maps(scores, settings), self.masks, *limits, areas, settings.scale_each_image)

    def labels(self, strokes: Sequence[Stroke]) -> list[np.ndarray]:
        """For each word, each source pixel's stroke by rank, or 0."""
        labels = [np.zeros(word.source.shape, np.uint16) for word in self.words]
        for rank, stroke in enumerate(strokes, 1):
            labels[stroke.image][stroke.window][stroke.mask] = rank
        return labels

    def as_seen(self, image: int, chosen: np.ndarray) -> np.ndarray:
        """Some ink pixels of a source -> bool on the pixels that the model saw, with the ink's faint edges."""
        word = self.words[image]
        size = np.maximum(1, (word.forward.diagonal() * word.source.shape[::-1]).round()).astype(int).tolist()
        rest = between_centres(word.forward * (*np.divide(word.source.shape[::-1], size), 1))
        both = np.dstack([chosen & self.masks[image], self.masks[image]]).astype(np.float32)
        both = cv2.warpAffine(cv2.resize(both, size, interpolation=cv2.INTER_AREA), rest, word.pixels.shape[::-1])
        part, whole = cv2.split(cv2.GaussianBlur(both, (5, 5), 0.8))
        return part > whole / 2

    @cached_property
    def shapes(self) -> Shapes:
        return Shapes([word.source for word in self.words], self.masks)

    @cached_property
    def _patch_of_pixel(self) -> np.ndarray:
        """For each inked source pixel, its patch's place in the flattened (image, row, col)."""
        places = []
        for image, (word, pixels) in enumerate(zip(self.words, self.shapes.inked)):
            seen = word.forward[::-1] @ np.stack([pixels[1] + 0.5, pixels[0] + 0.5, np.ones(len(pixels[0]))])
            row, col = (
                (at // size).astype(int).clip(0, count - 1) for at, size, count in zip(seen, self.patch, self.grid)
            )
            places.append((image * self.grid[0] + row) * self.grid[1] + col)
        return np.concatenate(places)

    @cached_property
    def _letters(self) -> list[np.ndarray]:
        """For each word, the symbol at each column of its source."""
        centres = [(np.arange(w.source.shape[1]) + 0.5) * w.pixels.shape[1] / w.source.shape[1] for w in self.words]
        return [word.symbols_at(cols, self.named_symbols) for word, cols in zip(self.words, centres)]

    def table(self, strokes: Sequence[Stroke], symbols: Symbols, by_symbol: np.ndarray) -> pd.DataFrame:
        """One row for each stroke. `by_symbol` (symbol, image, row, col) says which symbols drew on it."""
        if not strokes:
            return stroke_table(dict.fromkeys(COLUMNS, ()))
        (pixels, counts), words = self.shapes.pixels(strokes), [self.words[stroke.image] for stroke in strokes]
        on_patches = by_symbol.reshape(len(symbols), -1).T[self._patch_of_pixel[pixels]]
        top, left, bottom, right = np.array([w.box_of(s.top, s.left, s.mask.shape) for w, s in zip(words, strokes)]).T
        columns = {
            "image": [stroke.image for stroke in strokes],
            "name": [word.name for word in words],
            "rank": np.arange(1, len(strokes) + 1),
            **{"top": top, "left": left, "bottom": bottom, "right": right},
            "area": [np.count_nonzero(stroke.mask) for stroke in strokes],
            "share": [stroke.share for stroke in strokes],
            "symbols": [
                _most(drew, symbols) for drew in np.add.reduceat(on_patches, counts.cumsum() - counts).tolist()
            ],
            "letter": [self._letters[s.image][s.left + s.mask.shape[1] // 2] for s in strokes],
        }
        return stroke_table(columns | self.shapes.describe(strokes, pixels, counts))


def _most(amounts: list[float], symbols: Symbols) -> str:
    """The first few symbols, of those with at least half the highest amount."""
    ranked = sorted(zip(amounts, symbols), reverse=True)
    return " ".join(
        list(dict.fromkeys(symbol for amount, symbol in ranked if amount >= ranked[0][0] / 2))[:SYMBOLS_NAMED]
    )


def stroke_table(columns: Mapping[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(
        {name: np.array(columns[name], object if kind is str else kind) for name, kind in COLUMNS.items()}, copy=False
    )
