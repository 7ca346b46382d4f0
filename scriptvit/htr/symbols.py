"""A transcription <-> its symbols."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from scriptvit.alphabet import SPACE, Symbols

NAME = re.compile(r"<(?:CLEARTEXT|PLAINTEXT|CATCHWORD)\b[^<>]*>|\S+")
UNSEEN = re.compile("[\x00-\x08\x0e-\x1b\ufeff]")  # control codes and stray byte-order marks


def parse(text: str, named: bool) -> Symbols:
    """Names between spaces, of which a tag is one; or running text, with one symbol for each NFD code point.

    >>> parse("7/1? <CLEARTEXT an  25.> <SPACE> dt", named=True)
    ('7/1?', '<CLEARTEXT an 25.>', '<SPACE>', 'dt')
    >>> parse("ñ a", named=False) == ("n", "\\u0303", "<SPACE>", "a")
    True
    """
    text = " ".join(unicodedata.normalize("NFD", UNSEEN.sub("", text)).split())
    if named:
        return tuple(unicodedata.normalize("NFC", name) for name in NAME.findall(text))
    return tuple(SPACE if character == " " else character for character in text)


def spell(symbols: Sequence[str], named: bool) -> str:
    """The inverse of `parse`. Running text is NFC."""
    if named:
        return " ".join(symbols)
    return unicodedata.normalize("NFC", "".join(" " if symbol == SPACE else symbol for symbol in symbols))


def needs_names(symbols: Iterable[str]) -> bool:
    """Whether these symbols could not be told apart in running text."""
    return any(len(symbol) > 1 and symbol != SPACE for symbol in symbols)
