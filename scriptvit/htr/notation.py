"""Whether two transcriptions are running text or names between spaces, so that both are split into the same symbols.

A file's format suggests one or the other, but people put names in `.gt.txt` files and sentences in JSON.
"""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

from scriptvit.alphabet import SPACE, Symbols
from scriptvit.htr.symbols import parse

PUNCTUATION = ".,;:!?'’\"“”«»()-"


@dataclass(frozen=True)
class Spelled:
    text: str
    named: bool  # whether it is names between spaces, by its file's format
    certain: bool = False  # whether that is known, as it is for our own output
    symbols: Symbols | None = None  # where a program gave the symbols themselves


Spelling = Mapping[str, Spelled]
Split = dict[str, Symbols]


def settle(truth: Spelling, guess: Spelling, named: bool | None) -> tuple[tuple[Split, Split], bool | None]:
    """`named`, if given, holds for both. -> their symbols; and, where the other choice is conceivable too, whether the
    truth was taken as names."""
    sides = truth, guess
    known = [_evident(side) for side in sides]
    if named is not None:
        choices = [named or bool(own) for own in known]
    elif known == [None, None]:
        by_format = any(spelled.named for side in sides for spelled in side.values())
        choices = [by_format and not _is_prose(truth)] * 2
    else:
        choices = [
            _beside(side, other, theirs) if own is None else own
            for side, other, own, theirs in zip(sides, sides[::-1], known, known[::-1])
        ]
    true, read = (_split(side, choice, not all(choices)) for side, choice in zip(sides, choices))
    has_spaces = any(len(spelled.text.split()) > 1 for spelled in truth.values())
    return (true, read), choices[0] if named is None and known == [None, None] and has_spaces else None


def _names(side: Spelling) -> list[str]:
    """Those of its distinct lines."""
    return [name for text in {spelled.text for spelled in side.values()} for name in parse(text, True)]


def _is_one_character(name: str) -> bool:
    return all(unicodedata.category(character)[0] == "M" for character in name[1:])


def _evident(side: Spelling) -> bool | None:
    """Whether it is names, if that is beyond doubt."""
    if (certain := next((spelled for spelled in side.values() if spelled.certain), None)) is not None:
        return certain.named
    names, by_format = _names(side), any(spelled.named for spelled in side.values())
    return True if SPACE in names or (by_format and all(map(_is_one_character, names))) else None


def _is_prose(side: Spelling) -> bool:
    """Names are short or coded, and the same few recur. Words are letters, and new ones keep coming."""
    names = _names(side)
    words = [word for name in names if len(word := name.strip(PUNCTUATION)) > 2]
    words = [word for word in words if all(unicodedata.category(character)[0] in "LM" for character in word)]
    # Heaps' law, with constants that put it between the vocabularies of a cipher and of a language.
    return len(words) > 0.55 * len(names) and len(set(names)) > min(0.8 * len(names), 3 * len(names) ** 0.65)


def _beside(side: Spelling, other: Spelling, other_is_named: bool | None) -> bool:
    """Whether `side` is names, given what the `other` evidently is."""
    if not other_is_named:
        return False
    theirs, by_format = set(_names(other)), any(spelled.named for spelled in side.values())
    if SPACE in theirs:  # this side has no such name, so its own spaces are likely to be the symbol
        return by_format and _shares(side, theirs)
    return _shares(side, theirs) or (by_format and not _is_prose(side) and not all(map(_is_one_character, theirs)))


def _shares(side: Spelling, names: set[str]) -> bool:
    """Whether most of what stands between its spaces is among these names."""
    own = _names(side)
    return sum(name in names for name in own) > 0.6 * len(own)


def _split(side: Spelling, named: bool, as_running_text: bool) -> Split:
    """Running text has a symbol for each NFD code point, so a name such as é is taken apart to be compared with it."""
    split = {name: own.symbols if own.symbols is not None else parse(own.text, named) for name, own in side.items()}
    if not as_running_text:
        return split
    return {
        name: tuple(
            part
            for symbol in symbols
            for part in (unicodedata.normalize("NFD", symbol) if _is_one_character(symbol) else [symbol])
        )
        for name, symbols in split.items()
    }
