"""Lines -> pages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from PIL import Image, ImageColor

from scriptvit.alphabet import Symbols
from scriptvit.errors import InputError
from scriptvit.layout.hand import Hand
from scriptvit.layout.line import Placed, set_lines, stamp
from scriptvit.storage.files import STAMP

DPI, X_HEIGHT = 150, 16  # at scale 1, small letters are 2.7 mm high
SIZES = {"a3": (297, 420), "a4": (210, 297), "a5": (148, 210), "a6": (105, 148), "letter": (215.9, 279.4)}
MOST_ROWS = 60_000  # of an image that fits its text


@dataclass(frozen=True)
class PageSettings:
    """`docs/writing.md` says what each does."""

    size: str = "fit"
    ink: str | None = None
    scale: float = 1.0
    transparent: bool = False
    variation: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        rules = {
            "scale": (isinstance(self.scale, Real) and 0.3 <= self.scale <= 8, "0.3 to 8"),
            "variation": (isinstance(self.variation, Real) and 0 <= self.variation <= 3, "0 to 3"),
            "seed": (isinstance(self.seed, Integral) and self.seed >= 0, "a whole number of 0 or more"),
        }
        for name, (holds, cure) in rules.items():
            if not holds:
                raise InputError(f"{name} is {getattr(self, name)!r}: give {cure}.")
        _ = self.shape, self.colour

    @property
    def shape(self) -> tuple[int, int] | None:
        """(rows, cols), or None for an image that fits its text."""
        if (size := str(self.size).lower().strip()) == "fit":
            return None
        typed = re.fullmatch(r"(\d+(?:\.\d+)?) *[x×] *(\d+(?:\.\d+)?) *(?:mm)?", size)
        width, height = SIZES.get(size) or (map(float, typed.groups()) if typed else (0, 0))
        if not 30 <= min(width, height) <= max(width, height) <= 1200:
            raise InputError(
                f"The page size is {self.size!r}: give fit, {', '.join(SIZES)}, or 30 to 1200 mm as 150x100."
            )
        return round(height * DPI / 25.4), round(width * DPI / 25.4)

    @property
    def colour(self) -> tuple[int, ...] | None:
        try:
            return None if self.ink is None else ImageColor.getrgb(self.ink)[:3]
        except (ValueError, TypeError):
            raise InputError(f"The ink is {self.ink!r}: give a name such as navy, or a code such as #1a2b8c.") from None


@dataclass(frozen=True, eq=False)
class Page:
    image: Image.Image
    boxes: list[dict[str, Any]]  # for each word: text, line, top, left, bottom, right and baseline


def set_pages(hand: Hand, paragraphs: Sequence[Sequence[Symbols]], settings: PageSettings) -> Iterator[Page]:
    """An empty paragraph leaves a line free. Pages are made as they are asked for."""
    rng, shape = np.random.default_rng(settings.seed), settings.shape
    margin = round(0.09 * min(shape)) if shape else round(hand.x_height)
    width = shape[1] - 2 * margin if shape else 66 * hand.x_height
    pitch, room = hand.above + hand.below, (shape[0] if shape else MOST_ROWS) - 2 * margin
    if pitch > room:
        raise InputError("Not one line fits on the page: give a larger page or a smaller scale.")
    lines: list[list[Placed]] = []
    for line in (line for words in paragraphs for line in set_lines(hand, words, rng, settings.variation, width)):
        if line and (len(lines) + 1) * pitch > room:
            if shape is None:
                raise InputError("The text is too long for one image: give a page size, such as a4, or write a PDF.")
            yield _page(hand, lines, shape, margin, settings)
            lines = []
        lines += [line] if line or lines else []
    while not lines[-1]:
        lines.pop()
    fitted = round(len(lines) * pitch) + 2 * margin, max(line[-1].right for line in lines if line) + 2 * margin
    yield _page(hand, lines, shape or fitted, margin, settings)


def _page(hand: Hand, lines: list[list[Placed]], shape: tuple[int, int], margin: int, settings: PageSettings) -> Page:
    sheet, boxes = np.zeros(shape, np.uint8), []
    for number, line in enumerate(lines):
        baseline = round(margin + hand.above + number * (hand.above + hand.below))
        for word in line:
            top, left = baseline + word.top, margin + word.left
            stamp(sheet, word.ink, top, left)
            box = {"top": max(0, top), "left": left, "bottom": min(shape[0], top + len(word.ink))}
            box |= {"right": margin + word.right, "baseline": baseline}
            boxes.append({"text": hand.model.alphabet.join(word.symbols), "line": number, **box})
    image = _inked(sheet, settings)
    image.info.update(STAMP.items(), dpi=(DPI, DPI))
    return Page(image, boxes)


def _inked(sheet: np.ndarray, settings: PageSettings) -> Image.Image:
    """With no colour given, the ink is as grey as the writer's. With one, the strokes' middles have that colour."""
    if settings.colour is None and not settings.transparent:
        return Image.fromarray(255 - sheet)
    cover = Image.fromarray(sheet)
    if settings.colour is not None and sheet.any():
        full = float(np.percentile(sheet[sheet > 0], 90))
        cover = cover.point(lambda value: min(255, round(255 * value / full)))
    image = Image.new("RGB", cover.size, settings.colour or 0)
    if not settings.transparent:
        return Image.composite(image, Image.new("RGB", cover.size, "white"), cover)
    image.putalpha(cover)
    return image
