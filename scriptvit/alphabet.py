"""Typed text -> the symbols that a model knows."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from scriptvit.errors import InputError

Symbols = tuple[str, ...]
SPACE = "<SPACE>"
LONGEST_WORD = 100
# What editors and phones put in place of plain typing. Used only where the alphabet lacks the original.
PLAIN = {
    **dict.fromkeys("‘’‚‛′ʼ´‹›", "'"),
    **dict.fromkeys("“”„‟″«»", '"'),
    **dict.fromkeys("‐‑‒–—―−", "-"),
    **dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", ""),
    **{"…": "...", "ﬁ": "fi", "ﬂ": "fl", "ﬀ": "ff", "ﬃ": "ffi", "ﬄ": "ffl"},
}


def to_symbols(text: str, named: bool) -> Symbols:
    """One symbol for each NFC character or, if they are `named`, for each name between spaces.

    >>> to_symbols("cafe\\u0301", named=False), to_symbols("0{_Loop} dt", named=True)
    (('c', 'a', 'f', 'é'), ('0{_Loop}', 'dt'))
    """
    parts = unicodedata.normalize("NFC", text).split()
    return tuple(parts if named else " ".join(parts))


@dataclass(frozen=True)
class Alphabet:
    """The symbols that a model writes, in the order of its embeddings."""

    symbols: Symbols
    named: bool = False

    def __len__(self) -> int:
        return len(self.symbols)

    @cached_property
    def index(self) -> dict[str, int]:
        return {symbol: number for number, symbol in enumerate(self.symbols)}

    def join(self, symbols: Sequence[str]) -> str:
        return (" " if self.named else "").join(symbols)

    def words(self, text: str) -> list[Symbols]:
        """The words of a text, split at white space or, for named symbols, at `<SPACE>`.

        >>> Alphabet(tuple("Iat'sm")).words("I\\u2019m  at")
        [('I', "'", 'm'), ('a', 't')]
        """
        return [word for line in self.lines(text.replace("\n", " ") if self.named else text) for word in line]

    def lines(self, text: str) -> list[list[Symbols]]:
        """The `words` of each line of a text."""
        lines = [self._split(line) for line in text.splitlines()]
        words = dict.fromkeys(word for line in lines for word in line)
        if not words:
            raise InputError("The text is empty: give at least one symbol.")
        if unknown := list(dict.fromkeys(s for word in words for s in word if s not in self.index)):
            raise InputError(
                f"This model cannot write {', '.join(map(repr, unknown[:8]))}: leave that out, or train a model on it."
                f" It knows {self.join(sorted(self.symbols)[:200]).strip()}"
            )
        if (longest := max(map(len, words))) > LONGEST_WORD:
            raise InputError(f"A word has {longest} symbols and the limit is {LONGEST_WORD}: split it.")
        return lines

    def _split(self, line: str) -> list[Symbols]:
        words: list[list[str]] = [[]]
        for symbol in to_symbols(line, self.named):
            if symbol in (" ", SPACE):
                words.append([])
            else:
                words[-1] += [symbol] if symbol in self.index else PLAIN.get(symbol, [symbol])
        return [tuple(word) for word in words if word]


def numbered_lines(alphabet: Alphabet, lines: Iterable[str]) -> tuple[list[tuple[int, list[Symbols]]], list[str]]:
    """-> (number from 1, words) for each line that can be written, and the reason for each line that is left out."""
    if isinstance(lines, str):
        raise InputError("The texts are one string: give a list of lines.")
    found, problems = [], []
    for number, line in enumerate(lines, 1):
        try:
            found += [(number, alphabet.words(line))] if line.strip() else []
        except InputError as error:
            problems.append(f"Line {number} of the texts ({line.strip()[:60]}): {str(error).partition(' It knows')[0]}")
    if not found:
        raise InputError(problems[0] if problems else "The texts are empty: give at least one word.")
    return found, problems
