"""A line with each symbol's strokes, and a close view of each."""

import unicodedata
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font

from scriptvit.alphabet import SPACE
from scriptvit.intake.word import rescale
from ssaa.drawing import QUIET, TEXT, WARNING, Sheet, shorten
from ssaa.lines.explanation import LineExplanation, SymbolExplanation

# Okabe and Ito's, which any colour vision tells apart.
COLOURS = np.array([(213, 94, 0), (0, 114, 178), (0, 158, 115), (204, 121, 167)], np.float32)
WIDTH, MARGIN, CELL, HIGH, ACROSS = 1400, 24, 135, 76, 10


def coloured(result: LineExplanation, explained: Sequence[SymbolExplanation], height: int) -> np.ndarray:
    """The ink is pale, and each symbol's strokes take its colour. The reader's margins are left off."""
    word = result.references.words[0]
    own = np.s_[:, -word.left : word.source.shape[1] + word.left]
    size = max(1, round(word.source[own].shape[1] * height / len(word.source))), height
    cover = (255 - rescale(word.source[own], *size[::-1]))[..., None] / np.float32(255)
    picture = np.repeat(255 - 85 * cover, 3, 2)
    for one in explained:
        where = cv2.resize(one.labels[own], size, interpolation=cv2.INTER_NEAREST_EXACT) > 0
        picture[where] = COLOURS[one.position % len(COLOURS) * (len(explained) > 1)]
    return picture.astype(np.uint8)


@cache
def legible(name: str) -> str:
    """A mark gets a circle to sit on, and what the font lacks is given by its code."""
    font = get_font(findfont("DejaVu Sans"))
    shown = "".join(c if font.get_char_index(ord(c)) else f"U+{ord(c):04X}" for c in name.replace(SPACE, "space"))
    return "◌" * bool(unicodedata.combining(shown[0])) + shown


def figure(result: LineExplanation) -> Figure:
    explained, word = result.explained, result.references.words[0]
    whole = coloured(result, explained, min(len(word.source), 200))
    zoom = min((WIDTH - 2 * MARGIN) / whole.shape[1], 120 / len(whole))
    start, pitch = 100 + zoom * len(whole), HIGH + 66
    sheet = Sheet(WIDTH, start + pitch * -(-len(explained) // ACROSS) + 10)
    sheet.text(
        f"{shorten(word.name, 60)}: the strokes behind each symbol, by {result.settings.method}",
        22,
        MARGIN,
        12,
        weight="bold",
    )
    sheet.image(whole, 44, MARGIN, *np.multiply(whole.shape[:2], zoom))
    key = "Position, name and probability; and how far that falls without these strokes, or as much random ink."
    sheet.text(key, start - 32, MARGIN, 9, color=QUIET)
    for number, one in enumerate(explained):
        top, left = start + pitch * (number // ACROSS), MARGIN + CELL * (number % ACROSS)
        picture = coloured(result, [one], HIGH)
        middle = (one.symbol.box[1] + one.symbol.box[3]) / 2 * HIGH / len(word.source)
        close = picture[:, max(0, int(middle - (CELL - 12) / 2)) :][:, : CELL - 12]
        sheet.image(close, top, left, *close.shape[:2])
        sheet.text(
            f"{one.position}  {shorten(legible(one.symbol.name), 9)}  {one.symbol.confidence:.0%}",
            top + HIGH + 14,
            left,
            9,
            weight="bold",
        )
        if evidence := one.evidence:
            said = f"−{evidence.change:.2f}, random −{evidence.random_change:.2f}"
            sheet.text(said, top + HIGH + 30, left, 8, color=TEXT if evidence.supported else WARNING)
            sheet.text("" if evidence.supported else "not supported", top + HIGH + 44, left, 8, color=WARNING)
    return sheet.figure
