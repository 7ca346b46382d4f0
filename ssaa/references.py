"""The style's words as an explanation shows them: at the source's resolution, with their ink found once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
import pandas as pd

from scriptvit.alphabet import Symbols
from scriptvit.intake import Word
from ssaa.ink import ink_mask
from ssaa.maps import scale_each, spreads, upsample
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
    _shapes: dict[int, Shapes] = field(default_factory=dict, repr=False)

    @cached_property
    def masks(self) -> list[np.ndarray]:
        return [ink_mask(word.source) for word in self.words]

    @cached_property
    def patches(self) -> Patches:
        return Patches.of(self.words, self.grid, self.patch, self.named_symbols)

    def maps(self, scores: np.ndarray, settings: Settings) -> list[np.ndarray]:
        """Scores (image, row, col) -> a map on each word's source pixels, unmasked."""
        grids = scale_each(scores) if settings.scale_each_image else scores
        return [
            upsample(grid, self.patch, word.pixels.shape, word.source.shape) for grid, word in zip(grids, self.words)
        ]

    def find(self, scores: np.ndarray, settings: Settings) -> list[Stroke]:
        areas = [word.pixels.size / word.source.size for word in self.words]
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
        size = self.words[image].pixels.shape[::-1]
        part, whole = (
            cv2.GaussianBlur(cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA), (5, 5), 0.8)
            for mask in (chosen & self.masks[image], self.masks[image])
        )
        return part > whole / 2

    def table(self, strokes: Sequence[Stroke], symbols: Symbols, by_symbol: np.ndarray) -> pd.DataFrame:
        """One row for each stroke. `by_symbol` (symbol, image, row, col) says which symbols drew on it."""
        return stroke_table(
            [self._row(stroke, symbols, by_symbol) | {"rank": n} for n, stroke in enumerate(strokes, 1)]
        )

    def _row(self, stroke: Stroke, symbols: Symbols, by_symbol: np.ndarray) -> dict:
        word, (height, width) = self.words[stroke.image], stroke.mask.shape
        if stroke.image not in self._shapes:
            self._shapes[stroke.image] = Shapes(word.source, self.masks[stroke.image])
        rows, cols = spreads(by_symbol.shape[2:], self.patch, word.pixels.shape, word.source.shape)
        under = rows[stroke.window[0]].T @ stroke.mask @ cols[stroke.window[1]]
        drew = (by_symbol[:, stroke.image] * under).sum((1, 2)).tolist()
        most = [symbol for amount, symbol in sorted(zip(drew, symbols), reverse=True) if amount >= max(drew) / 2]
        middle = (stroke.left + width / 2) * word.pixels.shape[1] / word.source.shape[1]
        top, left = word.top + stroke.top, word.left + stroke.left
        return {
            **{"image": stroke.image, "name": word.name, "share": stroke.share},
            **{"top": top, "left": left, "bottom": top + height, "right": left + width},
            "area": np.count_nonzero(stroke.mask),
            "symbols": " ".join(list(dict.fromkeys(most))[:SYMBOLS_NAMED]),
            "letter": word.symbols_at(np.array([middle]), self.named_symbols)[0] if word.text else "",
            **self._shapes[stroke.image].describe(stroke),
        }


def stroke_table(rows: Sequence[dict]) -> pd.DataFrame:
    def column(name: str, kind: type) -> np.ndarray:
        return np.array([row[name] for row in rows], object if kind is str else kind)

    return pd.DataFrame({name: column(name, kind) for name, kind in COLUMNS.items()}, copy=False)
