"""Where a word's baseline is, and how high its small letters are, in an image that the word fills."""

import unicodedata
from dataclasses import dataclass

import numpy as np

from scriptvit.alphabet import Symbols
from scriptvit.metrics.traits import as_ink, busy_rows

# How far a symbol rises above the small letters and hangs below them, as a share of the hand's ascender and descender.
RISES = {**dict.fromkeys("bdfhklß!?'\"()[]{}/\\|&%$#@€£*^`", 1.0), "t": 0.85, "i": 0.6, "j": 0.6}
HANGS = {**dict.fromkeys("gjpqy¡¿", 1.0), **dict.fromkeys(",;çÇ", 0.45), **dict.fromkeys("f()[]{}|/ßQ", 0.3)}
# Marks that do not span the small letters: their top and bottom, in x-heights above the baseline.
MARKS = {".": (0.2, 0.0), ",": (0.2, -0.4), "-": (0.6, 0.42), "_": (0.0, -0.15), "=": (0.8, 0.25), "~": (0.7, 0.4)}
MARKS |= dict.fromkeys("'\"`^*", (1.9, 1.25))


@dataclass(frozen=True)
class Reach:
    """A hand's ascenders and descenders, in x-heights."""

    up: float = 1.0
    down: float = 1.1


def _rise(symbol: str) -> float:
    plain, *marks = list(unicodedata.normalize("NFD", symbol))
    accent = any(unicodedata.combining(mark) == 230 for mark in marks)
    return 1 + 0.4 * accent if plain.isupper() or plain.isdigit() else max(RISES.get(plain, 0.0), 0.75 * accent)


def body(word: np.ndarray, symbols: Symbols, reach: Reach, trust: float = 1.0) -> tuple[float, float]:
    """-> the x-height and the baseline's row. The text says about where they are, and the ink says exactly.

    A low `trust` in the text lets the ink decide.
    """
    if all(symbol in MARKS for symbol in symbols):
        high, low = max(MARKS[symbol][0] for symbol in symbols), min(MARKS[symbol][1] for symbol in symbols)
        return len(word) / (high - low), len(word) * high / (high - low)
    up = reach.up * max(map(_rise, symbols))
    down = reach.down * max(HANGS.get(symbol, 0.0) for symbol in symbols)
    height = len(word) / (1.15 + up + down)  # letters wander, so even "was" does not quite fill its image
    baseline = height * (1.08 + up)
    small = sum(symbol.islower() for symbol in symbols)
    if small < 2:
        return height, baseline
    busy = busy_rows(as_ink(word))
    gain = np.cumulative_sum(busy / (busy.max() + 1e-6) - 0.5, include_initial=True)
    tops, bottoms = np.triu_indices(len(gain), 4)
    doubt = (np.log((bottoms - tops) / height) / 0.13) ** 2 + ((bottoms - baseline) / 4) ** 2
    best = (gain[bottoms] - gain[tops] - trust * doubt / min(small, 5)).argmax()
    return float(bottoms[best] - tops[best]), float(bottoms[best])
