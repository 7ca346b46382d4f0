"""Where the small letters lie in a word by `paper`, or by a checkpoint of version 1, which fill 32 px with any word."""

import unicodedata

from scriptvit.alphabet import Symbols

# How far a symbol rises above the small letters and hangs below them, in x-heights.
RISES = {**dict.fromkeys("bdfhklß!?'\"()[]{}/\\|&%$#@€£*^`", 1.0), "t": 0.85, "i": 0.6, "j": 0.6}
HANGS = {**dict.fromkeys("gjpqy¡¿", 1.0), **dict.fromkeys(",;çÇ", 0.45), **dict.fromkeys("f()[]{}|/ßQ", 0.3)}
# Marks that do not span the small letters: their top and bottom, in x-heights above the baseline.
MARKS = {".": (0.2, 0.0), ",": (0.2, -0.4), "-": (0.6, 0.3), "_": (0.1, -0.2), "=": (0.8, 0.25), "~": (0.7, 0.4)}
MARKS |= dict.fromkeys("'\"`^*", (1.9, 1.25))


def _rise(symbol: str) -> float:
    plain, *marks = list(unicodedata.normalize("NFD", symbol))
    accent = any(unicodedata.combining(mark) == 230 for mark in marks)
    return 1 + 0.4 * accent if plain.isupper() or plain.isdigit() else max(RISES.get(plain, 0.0), 0.75 * accent)


def body(symbols: Symbols | None) -> tuple[float, float]:
    """-> the x-height and the baseline's row, as shares of the word's height. None is a word in another script."""
    if symbols is None:
        high, low = 1.7, -0.7
    elif all(symbol in MARKS for symbol in symbols):
        high, low = max(MARKS[symbol][0] for symbol in symbols), min(MARKS[symbol][1] for symbol in symbols)
    else:  # letters wander, so even "was" does not quite fill its image
        high, low = 1.08 + max(map(_rise, symbols)), -0.07 - max(HANGS.get(symbol, 0.0) for symbol in symbols)
    return 1 / (high - low), high / (high - low)
