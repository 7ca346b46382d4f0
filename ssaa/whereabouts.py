"""Where attention goes: ink, paper or padding; which zone; how widely; how often to the symbol being written."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scriptvit.alphabet import Symbols
from scriptvit.intake import Word
from scriptvit.metrics.traits import as_ink, body_rows
from scriptvit.model.style import inked, on_canvas, to_patches

PLACES, ZONES = ("ink", "paper", "padding"), ("ascender", "body", "descender")


@dataclass(frozen=True, eq=False)
class Patches:
    """What lies under each patch (image, row, col) of a style."""

    places: np.ndarray  # bool (place, image, row, col), in the order of `PLACES`
    zones: np.ndarray  # bool (zone, image, row, col), in the order of `ZONES`; inked patches only
    symbols: np.ndarray  # of an inked patch, by dividing its word evenly; empty if it is not known

    @classmethod
    def of(cls, words: Sequence[Word], grid: tuple[int, ...], patch: tuple[int, int], named: bool) -> "Patches":
        canvas = on_canvas(
            [word.pixels[: grid[0] * patch[0], : grid[1] * patch[1]] for word in words],
            (grid[0] * patch[0], grid[1] * patch[1]),
        )
        ink = inked(to_patches(canvas, patch)).view(len(words), *grid).numpy()
        rows, cols = (np.arange(count) * size for count, size in zip(grid, patch))
        inside = np.stack([(rows[:, None] < word.pixels.shape[0]) & (cols < word.pixels.shape[1]) for word in words])
        zone = np.stack([np.searchsorted(body_rows(as_ink(word.pixels)), rows + patch[0] / 2) for word in words])
        columns = np.stack([word.symbols_at(cols + patch[1] / 2, named) for word in words])
        zones = np.stack([(zone == number)[..., None] & ink for number in range(len(ZONES))])
        return cls(np.stack([ink, inside & ~ink, ~inside]), zones, np.where(ink, columns[:, None], "").astype(str))


@dataclass(frozen=True, eq=False)
class Whereabouts:
    places: np.ndarray  # (layer, place) shares of attention
    zones: np.ndarray  # (layer, symbol, zone) shares of attention
    zones_by_chance: np.ndarray  # (zone,) shares of the inked patches
    entropy: np.ndarray  # (layer, head): 0 if a symbol reads one token, and 1 if it reads all alike
    same: np.ndarray  # (layer, head, symbol) share of attention on inked patches of that same symbol
    same_by_chance: np.ndarray  # (symbol,) those patches' share of the inked ones

    @classmethod
    def of(cls, attention: np.ndarray, symbols: Symbols, patches: Patches) -> "Whereabouts":
        flat, count = attention.reshape(*attention.shape[:3], -1), patches.places[0].sum()
        places, zones = (masks.reshape(len(masks), -1).T for masks in (patches.places, patches.zones))
        same, pooled = patches.symbols.ravel() == np.array(symbols)[:, None], flat.mean(1)
        read = flat[..., pooled.any((0, 1))]
        entropy = -(read * np.log(read.clip(1e-30))).sum(3).mean(2) / np.log(max(2, read.shape[3]))
        hits = (flat * same).sum(3)
        return cls(pooled.mean(1) @ places, pooled @ zones, zones.sum(0) / count, entropy, hits, same.sum(1) / count)
