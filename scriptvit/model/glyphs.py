"""Symbols -> glyphs. A letter and each of its marks is a glyph, so any letter can carry any mark."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache, lru_cache

import numpy as np
import torch
from torch import Tensor

from scriptvit.alphabet import Alphabet
from scriptvit.model.style import take

DOT, COMMA_BELOW, COMMA_ABOVE, APOSTROPHE = "\u0307", "\u0326", "\u0312", "\u0315"
SLASH, SHORT_SLASH, BAR, MIDDLE_DOT = "\u0338", "\u0337", "\u0335", "\u1df8"
ABOVE = {*"\u0300\u0301\u0302\u0303\u0304\u0306\u0308\u030a\u030b\u030c", DOT, COMMA_ABOVE}
BELOW = {"\u0327", "\u0328", COMMA_BELOW}
MARKS = {*ABOVE, *BELOW, APOSTROPHE, SLASH, SHORT_SLASH, BAR, MIDDLE_DOT}
# Letters that are written otherwise than Unicode decomposes them.
WRITTEN = {
    **{letter: plain + APOSTROPHE for letter, plain in zip("ďťľĽ", "dtlL")},
    **{letter: plain + COMMA_BELOW for letter, plain in zip("ķļņŗĢĶĻŅŖ", "klnrGKLNR")},
    **{letter: plain + BAR for letter, plain in zip("đħŧĐÐĦŦ", "dhtDDHT")},
    **{"ø": "o" + SLASH, "Ø": "O" + SLASH, "ł": "l" + SHORT_SLASH, "Ł": "L" + SHORT_SLASH},
    **{"ŀ": "l" + MIDDLE_DOT, "Ŀ": "L" + MIDDLE_DOT, "ģ": "g" + COMMA_ABOVE, "ŉ": "n" + COMMA_ABOVE},
}
DOTLESS = {"i": "ı", "j": "ȷ"}


@cache
def glyphs_of(symbol: str) -> tuple[str, ...]:
    """The letter, then its marks. The dot of an i is a mark, which another mark above replaces.

    >>> [len(glyphs_of(symbol)) for symbol in "aäiíį%"], glyphs_of("0{_Loop}")
    ([1, 2, 2, 2, 3, 1], ('0{_Loop}',))
    """
    letter, *marks = list(WRITTEN.get(symbol) or unicodedata.normalize("NFD", symbol))
    if not MARKS.issuperset(marks):
        return (symbol,)
    if letter in DOTLESS:
        return (DOTLESS[letter], *([DOT] if ABOVE.isdisjoint(marks) else []), *marks)
    return (letter, *marks)


class GlyphSet:
    """An alphabet's glyphs, numbered in order of first use, so that a longer alphabet keeps the numbers."""

    def __init__(self, alphabet: Alphabet) -> None:
        own = [(symbol,) if alphabet.named else glyphs_of(symbol) for symbol in alphabet.symbols]
        self.names = list(dict.fromkeys(glyph for glyphs in own for glyph in glyphs))
        self.index = {name: number for number, name in enumerate(self.names)}
        self.of_symbol = [tuple(self.index[glyph] for glyph in glyphs) for glyphs in own]
        self.sides = np.array([(name in BELOW) - (name in ABOVE) for name in self.names], np.float32)

    def __len__(self) -> int:
        return len(self.names)

    def spell(self, symbols: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Symbol numbers -> the word's glyph numbers, and the position of the symbol that each belongs to."""
        pairs = [(glyph, position) for position, symbol in enumerate(symbols) for glyph in self.of_symbol[symbol]]
        glyphs, positions = np.array(pairs).T
        return glyphs, positions


@dataclass(frozen=True)
class Spelling:
    """Words' glyphs, packed in rows. Each tensor is (row, glyph); `letter`, `before` and `after` index the row."""

    glyph: Tensor
    word: Tensor  # which word of its row; -1 for padding
    symbol: Tensor  # which symbol of its row
    letter: Tensor  # the glyph that carries it; a letter's is itself
    before: Tensor  # the previous letter, or a mark's own letter; a first letter's is itself
    after: Tensor  # the next letter; a last letter's is itself

    @classmethod
    def of(
        cls, rows: Sequence[Sequence[tuple[np.ndarray, np.ndarray]]], device: torch.device, size: int = 0
    ) -> "Spelling":
        """Each row is some words, as `GlyphSet.spell` gives them."""
        size = size or max(sum(len(glyphs) for glyphs, _ in row) for row in rows)
        table = np.zeros((len(fields(cls)), len(rows), size), np.int64)
        table[1], table[3:] = -1, np.arange(size)
        for number, row in enumerate(rows):
            start = symbols = 0
            for word, (glyphs, positions) in enumerate(row):
                own, letters = table[:, number, start : start + len(glyphs)], _letters(positions.tobytes())
                own[0], own[1], own[2], own[3:] = glyphs, word, symbols + positions, start + letters
                start, symbols = start + len(glyphs), symbols + positions[-1] + 1
        return cls(*torch.from_numpy(table).to(device))

    def twice(self) -> "Spelling":
        return Spelling(*(torch.cat([getattr(self, field.name)] * 2) for field in fields(self)))

    @property
    def is_letter(self) -> Tensor:
        return (self.letter == torch.arange(self.letter.shape[1], device=self.letter.device)) & (self.word >= 0)

    def beside(self, values: Tensor) -> Tensor:
        """(row, glyph, width) -> (row, glyph, 3 * width): each glyph's, its predecessor's and its successor's, or 0."""
        own = torch.arange(values.shape[1], device=values.device)
        others = (take(values, index) * (index != own)[..., None] for index in (self.before, self.after))
        return torch.cat([values, *others], 2)


@lru_cache(4096)
def _letters(packed: bytes) -> np.ndarray:
    """A word's symbol positions -> (3, glyph): `letter`, `before` and `after`."""
    positions = np.frombuffer(packed, np.int64)
    firsts = np.flatnonzero(np.diff(positions, prepend=-1))
    letter, own = firsts[positions], np.arange(len(positions))
    before = np.where(letter == own, firsts[np.maximum(positions - 1, 0)], letter)
    return np.stack([letter, before, np.where(positions < positions[-1], np.roll(firsts, -1)[positions], own)])
