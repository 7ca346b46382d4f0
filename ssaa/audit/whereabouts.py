"""Where attention goes: to ink, paper or padding; how widely; and how often to the symbol being written."""

from collections.abc import Sequence

import numpy as np

from scriptvit.intake import Word
from ssaa.case import Case

PLACES = ("ink", "paper", "padding")


def patch_symbols(case: Case, words: Sequence[Word]) -> np.ndarray:
    """(image, row, col): the symbol that each inked patch lies in, by dividing its word evenly; else an empty string."""
    centres = (np.arange(case.style.shape[2]) + 0.5) * case.model.patch[1]
    columns = np.stack([word.symbols_at(centres, case.model.alphabet.named) for word in words])
    return np.where(case.inked, columns[:, None], "")


def place_shares(case: Case, words: Sequence[Word]) -> np.ndarray:
    """(layer, place): the share of attention on each of `PLACES`."""
    rows, cols = (np.arange(count) * size for count, size in zip(case.style.shape[1:], case.model.patch))
    inside = np.stack([(rows[:, None] < word.pixels.shape[0]) & (cols < word.pixels.shape[1]) for word in words])
    masks = np.stack([case.inked, inside & ~case.inked, ~inside & ~case.inked])
    return np.einsum("lirc,pirc->lp", case.attention.mean((1, 2)), masks)


def entropy(case: Case) -> np.ndarray:
    """(layer, head): 0 if a symbol reads one token, and 1 if it reads all alike."""
    weights = case.attention.clip(1e-30)
    return -(case.attention * np.log(weights)).sum((3, 4, 5)).mean(2) / np.log(max(2, len(case.style.memory)))


def same_symbol(case: Case, words: Sequence[Word]) -> tuple[np.ndarray, float]:
    """Summed over the symbols written: attention (layer, head) on patches of that symbol, and their share of all ink."""
    under = patch_symbols(case, words)
    same = np.stack([under == symbol for symbol in case.symbols])
    return np.einsum("lhsirc,sirc->lh", case.attention, same), float(same.sum() / case.inked.sum())
