"""Lines -> pages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from numbers import Integral, Real
from typing import Any

import numpy as np
from PIL import Image, ImageColor

from scriptvit.alphabet import Symbols
from scriptvit.errors import InputError
from scriptvit.layout.colour import Colour, ink_colour
from scriptvit.layout.hand import Hand
from scriptvit.layout.line import Placed, set_lines, stamp
from scriptvit.storage.files import STAMP

DPI, X_HEIGHT = 150, 16  # at scale 1, small letters are 2.7 mm high
SIZES = {"a3": (297, 420), "a4": (210, 297), "a5": (148, 210), "a6": (105, 148), "letter": (215.9, 279.4)}
MOST_ROWS = 60_000  # of an image that fits its text
NEAT = 0.6  # the generator's noise at the default variation


def _between(value: Any, low: float, high: float) -> bool:
    return isinstance(value, Real) and low <= float(value) <= high


@dataclass(frozen=True)
class PageSettings:
    """`docs/writing.md` says what each does."""

    size: str = "fit"
    ink: str | None = None
    scale: float = 1.0
    transparent: bool = False
    variation: float = 1.0
    seed: int = 0
    margin: float | None = None
    line_spacing: float = 1.0
    word_spacing: float = 1.0

    def __post_init__(self) -> None:
        rules = {
            "scale": (_between(self.scale, 0.3, 8), "0.3 to 8"),
            "variation": (_between(self.variation, 0, 3), "0 to 3"),
            "seed": (isinstance(self.seed, Integral) and self.seed >= 0, "a whole number of 0 or more"),
            "margin": (self.margin is None or _between(self.margin, 0, 200), "0 to 200 mm"),
            "line_spacing": (_between(self.line_spacing, 0.5, 5), "0.5 to 5"),
            "word_spacing": (_between(self.word_spacing, 0.2, 5), "0.2 to 5"),
        }
        for name, (holds, cure) in rules.items():
            if not holds:
                raise InputError(f"{name} is {getattr(self, name)!r}: give {cure}.")
        _ = self.shape, self.colour

    @property
    def noise(self) -> float:
        """For the generator, whose 1 gives words as untidy as real ones."""
        return min(1.2, NEAT * self.variation**0.5)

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
    def colour(self) -> Colour:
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
    (drawing, placing), shape = np.random.default_rng(settings.seed).spawn(2), settings.shape
    margin = round(0.09 * min(shape)) if shape else round(hand.x_height)
    margin = margin if settings.margin is None else round(settings.margin * DPI / 25.4)
    width = shape[1] - 2 * margin if shape else 66 * hand.x_height
    high, room = hand.above + hand.below, (shape[0] if shape else MOST_ROWS) - 2 * margin
    if high > room or width < 4 * hand.x_height:
        raise InputError("Not one line fits on the page: give a larger page, or a smaller scale or margin.")
    written, pitch = hand.write(chain.from_iterable(paragraphs), drawing), high * settings.line_spacing
    spacing = hand.x_height, hand.space * settings.word_spacing, placing, settings.variation, width
    colour, lines = settings.colour or ink_colour(hand.style.words), list[list[Placed]]()
    for line in (line for words in paragraphs for line in set_lines(islice(written, len(words)), *spacing)):
        if line and len(lines) * pitch + high > room:
            if shape is None:
                raise InputError("The text is too long for one image: give a page size, such as a4, or write a PDF.")
            yield _page(hand, lines, shape, margin, settings, colour)
            lines = []
        lines += [line] if line or lines else []
    while not lines[-1]:
        lines.pop()
    rows = round((len(lines) - 1) * pitch + high) + 2 * margin
    fitted = rows, max(line[-1].right for line in lines if line) + 2 * margin
    yield _page(hand, lines, shape or fitted, margin, settings, colour)


def _page(
    hand: Hand, lines: list[list[Placed]], shape: tuple[int, int], margin: int, settings: PageSettings, colour: Colour
) -> Page:
    baselines = margin + hand.above + np.arange(len(lines)) * (hand.above + hand.below) * settings.line_spacing
    placed = [(number, round(baselines[number]), word) for number, line in enumerate(lines) for word in line]
    # An accent or a long loop may reach into the margin, but never off the page.
    lower = max(0, -min(baseline + word.top for _, baseline, word in placed))
    lowest = lower + max(baseline + word.top + len(word.ink) for _, baseline, word in placed)
    if settings.shape:
        lower -= max(0, lowest - shape[0])
    sheet, boxes = np.zeros(shape if settings.shape else (max(shape[0] + lower, lowest), shape[1]), np.uint8), []
    for number, baseline, word in placed:
        top, left = lower + baseline + word.top, margin + word.left
        stamp(sheet, word.ink, top, left)
        box = {"top": max(0, top), "left": left, "bottom": top + len(word.ink), "right": margin + word.right}
        boxes.append(
            {"text": hand.model.alphabet.join(word.symbols), "line": number, **box, "baseline": lower + baseline}
        )
    image = _inked(sheet, colour, settings.transparent)
    image.info.update(STAMP.items(), dpi=(DPI, DPI))
    return Page(image, boxes)


def _inked(sheet: np.ndarray, colour: Colour, transparent: bool) -> Image.Image:
    """With no colour, the ink is as grey as the writer's. With one, the strokes' middles have that colour."""
    if colour is None and not transparent:
        return Image.fromarray(255 - sheet)
    cover = Image.fromarray(sheet)
    if colour is not None and sheet.any():
        full = float(np.percentile(sheet[sheet > 0], 90))
        cover = cover.point(lambda value: min(255, round(255 * value / full)))
    image = Image.new("RGB", cover.size, colour or 0)
    if not transparent:
        return Image.composite(image, Image.new("RGB", cover.size, "white"), cover)
    image.putalpha(cover)
    return image
