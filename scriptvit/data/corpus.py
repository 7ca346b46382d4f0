"""Rows -> words that have passed through intake, packed tightly enough for millions."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from scriptvit.alphabet import Symbols, to_symbols
from scriptvit.data.rows import DATA_RULES, Row, read_rows
from scriptvit.errors import InputError
from scriptvit.intake import CANVAS_WIDTH, HEIGHT, Word, read_word
from scriptvit.storage.files import PathLike

MOST_SYMBOLS, MOST_COLUMNS = 64, 1024


@dataclass(frozen=True)
class Corpus:
    """Words side by side on one strip. Every other array has one entry for each word."""

    strip: np.ndarray  # uint8 ink (col, row): 0 is paper
    starts: np.ndarray
    widths: np.ndarray
    texts: np.ndarray  # of Symbols
    writers: np.ndarray  # of str
    pages: np.ndarray  # numbers; a word's references come from its own page
    sources: np.ndarray  # which of the given paths it came from
    originals: np.ndarray  # of (shape, zlib bytes): the word before it was scaled; None if it was not
    page_names: tuple[str, ...]  # one for each page number; empty where the data names no page
    skipped: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.starts)

    def pixels(self, word: int) -> np.ndarray:
        """uint8 (row, col), dark on white."""
        return np.ascontiguousarray(255 - self.strip[self.starts[word] : self.starts[word] + self.widths[word]].T)

    def source(self, word: int) -> np.ndarray:
        """As `pixels`, at the resolution of the user's image."""
        if self.originals[word] is None:
            return self.pixels(word)
        shape, packed = self.originals[word]
        return np.frombuffer(zlib.decompress(packed), np.uint8).reshape(shape)

    def reference(self, word: int) -> list[Word]:
        """The word as part of a style: in one piece or, if it is long, several."""
        return Word(f"word {word}", self.pixels(word), self.source(word)).split(CANVAS_WIDTH)

    def source_shape(self, word: int) -> tuple[int, int]:
        return (HEIGHT, self.widths[word]) if self.originals[word] is None else self.originals[word][0]

    def subset(self, which: np.ndarray) -> "Corpus":
        names = ("starts", "widths", "texts", "writers", "pages", "sources", "originals")
        return replace(self, **{name: getattr(self, name)[which] for name in names})

    def groups(self, by: np.ndarray) -> dict:
        """The words that share each value of `by`, such as `pages` or `writers`."""
        values, inverse, counts = np.unique(by, return_inverse=True, return_counts=True)
        return dict(zip(values.tolist(), np.split(inverse.argsort(kind="stable"), counts.cumsum()[:-1])))

    def symbol_counts(self) -> Counter[str]:
        return Counter(symbol for text in self.texts for symbol in text)

    def fingerprint(self) -> str:
        digest = hashlib.sha256(self.strip.data)
        for column in (self.starts, self.texts, self.writers, self.pages):
            digest.update(repr(column.tolist()).encode())
        return digest.hexdigest()


def load_corpus(
    paths: Sequence[PathLike],
    named: bool = False,
    need_text: bool = True,
    track: Callable[[Iterable[Row], str], Iterable[Row]] = lambda rows, _: rows,
    training: bool = False,
    rules: int = DATA_RULES,
) -> Corpus:
    """Read every row of every path. A row that cannot be used is named, with the reason, in `skipped`.

    For `training`, so is a row that its source keeps for testing or validation. A run that began under the first
    `rules` goes on with those rows, and with the words that IAM marks as wrongly cut.
    """
    strip, skipped = bytearray(), list[str]()
    records: list[tuple[int, Symbols, str, int, int, tuple | None]] = []
    pages: dict[tuple, int] = {}
    known: dict[str, Symbols] = {}
    for source, path in enumerate(paths):
        before, skipped_before = len(records), len(skipped)
        for row in track(read_rows(path), f"Reading {Path(path).name}"):
            text = known.setdefault(row.text, to_symbols(row.text, named))
            try:
                if row.problem and (rules > 1 or row.image is None):
                    raise InputError(row.problem)
                if row.held_out and training and rules > 1:
                    raise InputError(f"{row.name} is marked for {row.split}, so it is not trained on.")
                word = _usable_word(row, text, need_text)
            except InputError as error:
                skipped.append(str(error))
                continue
            strip += (255 - word.pixels.T).tobytes()
            scaled = word.source.shape != word.pixels.shape
            original = (word.source.shape, zlib.compress(word.source.tobytes(), 1)) if scaled else None
            page = pages.setdefault((row.writer, row.page or source), len(pages))
            records.append((word.pixels.shape[1], text, row.writer, page, source, original))
        if len(records) == before:
            reason = skipped[skipped_before] if len(skipped) > skipped_before else "Give words with texts and writers."
            raise InputError(f"{path} holds no usable word. {reason}")
    widths, texts, writers, page_numbers, sources, originals = zip(*records)
    return Corpus(
        np.frombuffer(strip, np.uint8).reshape(-1, HEIGHT),
        np.cumsum(widths) - widths,
        np.array(widths),
        np.fromiter(texts, object),
        np.array(writers, object),
        np.array(page_numbers),
        np.array(sources),
        np.fromiter(originals, object),
        tuple(page if isinstance(page, str) else "" for _, page in pages),
        tuple(skipped),
    )


def _usable_word(row: Row, text: Symbols, need_text: bool) -> Word:
    if row.image is None or not row.writer or (need_text and not text):
        raise InputError(f"{row.name} has no {'image' if row.image is None else 'text' if row.writer else 'writer'}.")
    word = read_word(row.image, row.name)
    if len(text) > MOST_SYMBOLS or word.pixels.shape[1] > MOST_COLUMNS:
        raise InputError(f"{row.name} is over {MOST_SYMBOLS} symbols or {MOST_COLUMNS} px long: cut it into words.")
    return word
