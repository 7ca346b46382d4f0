"""Compose words that teach the symbols IAM lacks, each in the pen and on the page of a real writer.

Accents are drawn over the letters of real words. Other symbols come from handwriting fonts: each glyph is thinned
to its centre line, then drawn again with the writer's slant, thickness and darkness, beside a real word or alone.

Usage: python training/compose_words.py WORDS.parquet STARTER.pt OUT.parquet FONT.ttf [FONT.ttf ...]
"""

import io
import sys
import unicodedata
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
import pandas as pd
import torch
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont
from skimage.morphology import skeletonize

from scriptvit.checkpoint import Checkpoint
from scriptvit.data.corpus import load_corpus
from scriptvit.metrics import traits
from scriptvit.train.alignment import symbol_shares
from scriptvit.train.critics import Critic

WORDS, FINE, MARGIN = 14000, 4, 28
ACCENTED = "àáâãäåçèéêëìíîïñòóôõöùúûüýÿÀÁÂÃÄÅÇÈÉÊËÌÍÎÏÑÒÓÔÕÖÙÚÛÜÝ" + "ééèáíóñç"
FROM_FONTS = "$%<=>@[\\]^_`{|}~#&*+/æœøßÆŒØ€£¡¿" + "$%@@ß€!?()QXZ" + "ÁÉÈÍÓÖÚÜÑÇÅÄ"
DIGITS = "0123456789"
RING = [(0.55 * np.sin(turn), 0.6 * np.cos(turn) + 0.5) for turn in np.linspace(0, 2 * np.pi, 12)]
# Each accent's strokes as (right, up), in units of about half an x-height.
ACCENTS: dict[str, list] = {
    "\u0300": [[(-0.6, 1.1), (0.4, 0)]],
    "\u0301": [[(-0.4, 0), (0.7, 1.1)]],
    "\u0302": [[(-0.9, 0), (0, 1), (0.9, 0)]],
    "\u0303": [[(-1.2, 0.05), (-0.7, 0.55), (-0.3, 0.55), (0.3, 0.1), (0.7, 0.1), (1.2, 0.6)]],
    "\u0308": [[(-0.65, 0.15), (-0.6, 0.5)], [(0.6, 0.15), (0.65, 0.5)]],
    "\u030a": [RING],
    "\u0327": [[(0, 0), (-0.1, -0.4), (0.5, -0.7), (0.3, -1.2), (-0.5, -1.3)]],
}
rng = np.random.default_rng(0)


@dataclass(frozen=True)
class Hand:
    """What a real word shows of its pen and its lines, in its own pixels."""

    lean: float
    thickness: float
    darkness: float
    baseline: float
    x_height: float

    @classmethod
    def of(cls, ink: np.ndarray) -> "Hand":
        (top, baseline), lean = traits.body_rows(ink), np.tan(np.radians(np.nan_to_num(traits.slant(ink))))
        return cls(lean, traits.thickness(ink), traits.darkness(ink), baseline, max(8, baseline - top))

    def draw(self, points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """Ink of this `shape`, with the pen set down at every one of `points` (row, col)."""
        paper = np.ones((shape[0] * FINE, shape[1] * FINE), np.uint8)
        rows, cols = (points * FINE).round().astype(int).T
        paper[rows.clip(0, len(paper) - 1), cols.clip(0, paper.shape[1] - 1)] = 0
        inked = cv2.distanceTransform(paper, cv2.DIST_L2, 5) <= max(1.2, 0.42 * self.thickness * FINE)
        pressure = cv2.resize(rng.uniform(0.85, 1.15, (shape[0] // 5, shape[1] // 5 + 1)), shape[::-1])
        ink = cv2.resize(inked.astype(np.float32), shape[::-1], interpolation=cv2.INTER_AREA)
        return (cv2.GaussianBlur(ink, (0, 0), 0.4) * pressure * self.darkness).clip(0, 1)


def centre_lines(font_file: str) -> dict[str, np.ndarray]:
    """Each glyph's points as (up from the baseline, right), in x-heights."""
    font, present = ImageFont.truetype(font_file, 140), TTFont(font_file).getBestCmap()
    lines = {}
    for symbol in sorted({*FROM_FONTS, *DIGITS, *".x"}):
        if ord(symbol) in present:
            sheet = Image.new("L", (400, 400))
            ImageDraw.Draw(sheet).text((100, 260), symbol, 255, font, "ls")
            if len(points := np.argwhere(skeletonize(np.array(sheet) > 127))):
                lines[symbol] = (points - (260, 0)) * (-1, 1)
    return {symbol: points / (lines["0"][:, 0].max() / 1.7) for symbol, points in lines.items()}


def glyph(points: np.ndarray, hand: Hand, rows: int) -> np.ndarray:
    up, right = (points * min(hand.x_height, 17) * rng.uniform(0.9, 1.15, 2)).T
    phases = rng.uniform(0, 7, 2)
    up, right = (
        up + 0.5 * np.sin(right / 4 + phases[0]),
        right + 0.5 * np.sin(up / 4 + phases[1]) + 0.7 * hand.lean * up,
    )
    right += 1.5 + hand.thickness / 2 - right.min()
    return hand.draw(
        np.stack([MARGIN + hand.baseline - up, right], 1), (rows, int(right.max() + 2.5 + hand.thickness / 2))
    )


def with_glyphs(ink: np.ndarray, text: str, hand: Hand, font: dict[str, np.ndarray]) -> tuple[np.ndarray, str]:
    def some(pool: str, most: int) -> list[str]:
        return list(rng.choice([symbol for symbol in pool if symbol in font], rng.integers(1, most + 1)))

    if rng.random() < 0.2:
        parts = [*some(DIGITS, 3), *some(FROM_FONTS + "$%€£" * 8, 1)][:: rng.choice([1, -1])]
    else:
        before, after = some(FROM_FONTS + DIGITS, 2), some(FROM_FONTS + DIGITS, 2)
        parts = [*before[rng.integers(2) :], "", *after[rng.integers(2) :]]
    drawn = [glyph(font[part], hand, len(ink)) if part else ink for part in parts]
    return np.hstack(drawn), "".join(part or text for part in parts)


def with_accent(ink: np.ndarray, hand: Hand, left: float, right: float, symbol: str) -> np.ndarray:
    plain, mark = list(unicodedata.normalize("NFD", symbol))
    centre, unit = (left + right) / 2, np.clip(0.42 * hand.x_height, 4, 7.5) * rng.uniform(0.9, 1.2)
    row = MARGIN + hand.baseline - hand.x_height
    if plain == "i":  # the accent takes the place of the dot
        _, labels, stats, _ = cv2.connectedComponentsWithStats((ink > 0.2 * hand.darkness).astype(np.uint8))
        x, y, width, height, _ = stats.T
        dots = np.flatnonzero((y + height < row + 2) & (width < 10) & (x > left - 5) & (x < right + 8))
        ink = ink * (cv2.dilate(np.isin(labels, dots).astype(np.uint8), np.ones((3, 3), np.uint8)) == 0)
    if plain.isupper():
        row = int(np.argmax(ink[:, int(left) : int(right) + 1].max(1) > 0.3 * hand.darkness))
    row = MARGIN + hand.baseline if mark == "\u0327" else row - hand.thickness - rng.uniform(1.5, 3.5)
    strokes = [np.array(stroke) + rng.normal(0, 0.06, (len(stroke), 2)) for stroke in ACCENTS[mark]]
    points = unit * np.vstack([np.linspace(a, b, 40) for stroke in strokes for a, b in pairwise(stroke)])
    rows = row - points[:, 1]
    cols = centre + points[:, 0] + 0.6 * hand.lean * (MARGIN + hand.baseline - hand.x_height / 2 - rows)
    return np.maximum(ink, hand.draw(np.stack([rows, cols], 1), ink.shape))


def letter_edges(ink: np.ndarray, numbers: list[int], recogniser: Critic) -> np.ndarray:
    """The starter's recogniser reads words that are stretched to 16 px a symbol."""
    even = torch.from_numpy(cv2.resize(ink, (16 * len(numbers), len(ink))))[None]
    shares = symbol_shares(recogniser(even)[0], torch.tensor([numbers]), torch.tensor([even.shape[2]]))
    return np.array([0, *shares[0].cumsum(0).tolist()]) * ink.shape[1]


def main(words_file: str, starter_file: str, out: str, *font_files: str) -> None:
    corpus, starter, fonts = load_corpus([words_file]), Checkpoint.load(starter_file), [*map(centre_lines, font_files)]
    recogniser = Critic(starter.critics["channels"], 1 + len(starter.alphabet))
    recogniser.load_state_dict(starter.critics["recogniser"])
    recogniser = recogniser.frozen()
    usable = [word for word, text in enumerate(corpus.texts) if 2 <= len(text) <= 7 and "".join(text).isalpha()]
    holding = {c: [w for w in usable if c in corpus.texts[w]] for c in "aceinouyACEINOUY"}
    short, rows = [word for word in usable if len(corpus.texts[word]) <= 4], []
    for number in range(WORDS):
        wanted = ACCENTED[number // 2 % len(ACCENTED)] if number % 2 else None
        pool = holding[unicodedata.normalize("NFD", wanted)[0]] if wanted else short
        word = pool[rng.integers(len(pool))]
        plain, symbols = traits.as_ink(corpus.pixels(word)), list(corpus.texts[word])
        hand, ink = Hand.of(plain), np.pad(plain, ((MARGIN, MARGIN), (0, 0)))
        if wanted:
            edges = 12 + letter_edges(plain, [starter.alphabet.index[symbol] for symbol in symbols], recogniser)
            ink = np.pad(ink, ((0, 0), (12, 12)))
            for symbol in (wanted, *rng.choice(list(ACCENTED[:27]), 2)):
                if places := [i for i, s in enumerate(symbols) if s == unicodedata.normalize("NFD", symbol)[0]]:
                    place = rng.choice(places)
                    ink, symbols[place] = with_accent(ink, hand, edges[place], edges[place + 1], symbol), symbol
            text = "".join(symbols)
        else:
            ink, text = with_glyphs(ink, "".join(symbols), hand, fonts[rng.integers(len(fonts))])
        rows.append((corpus.writers[word], corpus.page_names[corpus.pages[word]], text, png(ink)))
    pd.DataFrame(rows, columns=["writer", "page", "text", "image"]).to_parquet(out)


def png(ink: np.ndarray) -> bytes:
    Image.fromarray((255 * (1 - ink)).round().astype(np.uint8)).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


if __name__ == "__main__":
    main(*sys.argv[1:])
