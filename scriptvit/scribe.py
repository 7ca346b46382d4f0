"""Writing, for users."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from scriptvit.checkpoint import Checkpoint
from scriptvit.devices import choose_device
from scriptvit.errors import InputError
from scriptvit.intake import Choice, StyleSource, read_style
from scriptvit.intake.word import HEIGHT, to_height
from scriptvit.layout.export import as_pdf, save_pages
from scriptvit.layout.hand import Hand
from scriptvit.layout.page import X_HEIGHT, Page, PageSettings, set_pages
from scriptvit.model.flow_generator import FlowGenerator
from scriptvit.model.protocol import HandwritingModel
from scriptvit.model.running import encode_references, widest_word, write_words
from scriptvit.storage.files import PathLike, user_path

LONGEST_TEXT = 2_000_000


@dataclass(frozen=True)
class Scribe:
    """A style is a folder, a file, paths, PIL images or arrays, of words, lines or pages.

    The settings are `size`, `ink`, `scale`, `transparent`, `variation`, `seed`, `margin`, `line_spacing` and
    `word_spacing`.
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
        hand = Hand(self.generator, self.read(style, references).words, X_HEIGHT * chosen.scale, chosen.noise)
        return set_pages(hand, paragraphs, chosen)

    def pdf(self, style: StyleSource, text: str, references: int | None = None, **settings: Any) -> bytes:
        """A PDF's content. Its pages are A4 by default."""
        return as_pdf(self.pages(style, text, references, **{"size": "a4", **settings}))

    def save(self, style: StyleSource, text: str, out: PathLike, boxes: bool = False, **settings: Any) -> list[Path]:
        """Write a PNG for each page, or one PDF; with `boxes`, also the words' boxes. -> the files."""
        out = user_path(out)
        size: dict = {"size": "a4"} if out.suffix.lower() == ".pdf" else {}
        return save_pages(self.pages(style, text, **size | settings), out, boxes)

    def words(
        self, style: StyleSource, text: str, references: int | None = None, height: int | None = HEIGHT, seed: int = 0
    ) -> list[np.ndarray]:
        """Each word by itself: uint8, dark on white, filling `height` rows. With None, each keeps the model's size."""
        if not (isinstance(seed, Integral) and seed >= 0 and (height is None or 1 <= height <= 2000)):
            raise InputError("The seed must be a whole number of 0 or more, and the height 1 to 2000: correct them.")
        texts, encoded = (
            self.generator.alphabet.words(text),
            encode_references(self.generator, self.read(style, references).words),
        )
        written = write_words(
            self.generator, encoded, texts, np.random.default_rng(seed).integers(2**31, size=len(texts)).tolist()
        )
        return [word.pixels if height is None else to_height(word.pixels, height) for word in written]

    def read(
        self, style: StyleSource, references: int | None = None, kind: str = "auto", crops: Sequence[int] = ()
    ) -> Choice:
        """The words that it would write from: by default all that are typical, or five for a model trained on five."""
        sizes, every = (self.generator.height, widest_word(self.generator)), isinstance(self.generator, FlowGenerator)
        return read_style(style, references, *sizes, kind=kind, crops=crops, every=every)


def load(checkpoint: PathLike | None = None, device: str | None = None) -> Scribe:
    """Load a checkpoint, by default the bundled one, onto a device, by default the fastest."""
    return Scribe(Checkpoint.load(checkpoint).generator(choose_device(device)))
