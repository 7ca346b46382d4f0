"""Writing, for users."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from scriptvit.checkpoint import Checkpoint
from scriptvit.devices import choose_device
from scriptvit.errors import InputError
from scriptvit.intake import Choice, StyleSource, read_style
from scriptvit.layout.export import as_pdf, save_pages
from scriptvit.layout.hand import Hand
from scriptvit.layout.page import X_HEIGHT, Page, PageSettings, set_pages
from scriptvit.model.protocol import HandwritingModel
from scriptvit.model.running import encode_words, write_words
from scriptvit.storage.files import PathLike

LONGEST_TEXT = 2_000_000


@dataclass(frozen=True)
class Scribe:
    """A style is a folder, a file, paths, PIL images or arrays, of words, lines or pages.

    The settings are `size`, `ink`, `scale`, `transparent`, `variation` and `seed`.
    """

    generator: HandwritingModel

    def write(self, style: StyleSource, text: str, references: int | None = None, **settings: Any) -> Image.Image:
        """`text` as one image, by default just large enough for it."""
        pages = self.pages(style, text, references, **settings)
        first = next(pages)
        if next(pages, None):
            raise InputError("The text takes more than one page: use pages() or save().")
        return first.image

    def pages(self, style: StyleSource, text: str, references: int | None = None, **settings: Any) -> Iterator[Page]:
        """Each page, with its `image` and its words' `boxes`, as it is asked for."""
        if unknown := settings.keys() - (names := dict.fromkeys(field.name for field in fields(PageSettings))):
            raise InputError(f"There is no setting {min(unknown)!r}: use {', '.join(names)}.")
        if len(text) > LONGEST_TEXT:
            raise InputError(f"The text has {len(text):,} characters and the limit is {LONGEST_TEXT:,}: split it.")
        chosen, paragraphs = PageSettings(**settings), self.generator.alphabet.lines(text)
        hand = Hand(self.generator, self._read(style, references).words, X_HEIGHT * chosen.scale)
        return set_pages(hand, paragraphs, chosen)

    def pdf(self, style: StyleSource, text: str, references: int | None = None, **settings: Any) -> bytes:
        """A PDF's content. Its pages are A4 by default."""
        return as_pdf(self.pages(style, text, references, **{"size": "a4", **settings}))

    def save(self, style: StyleSource, text: str, out: PathLike, boxes: bool = False, **settings: Any) -> list[Path]:
        """Write a PNG for each page, or one PDF; with `boxes`, also the words' boxes. -> the files."""
        out = Path(out).expanduser()
        size: dict = {"size": "a4"} if out.suffix.lower() == ".pdf" else {}
        return save_pages(self.pages(style, text, **size | settings), out, boxes)

    def words(self, style: StyleSource, text: str, references: int | None = None) -> list[np.ndarray]:
        """Each word as the model draws it: uint8, dark on white, filling 32 rows."""
        encoded = encode_words(self.generator, [word.pixels for word in self._read(style, references).words])
        return write_words(self.generator, encoded, self.generator.alphabet.words(text))

    def _read(self, style: StyleSource, references: int | None) -> Choice:
        return read_style(style, references, self.generator.height, self.generator.canvas[1])


def load(checkpoint: PathLike | None = None, device: str | None = None) -> Scribe:
    """Load a checkpoint, by default the bundled one, onto a device, by default the fastest."""
    return Scribe(Checkpoint.load(checkpoint).generator(choose_device(device)))
