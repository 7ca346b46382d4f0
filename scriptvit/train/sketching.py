"""Adding sketched marks and symbols to real words, in their writer's size and pen."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from scriptvit.intake.level import DARKNESS, ZOOM
from scriptvit.model.glyphs import ABOVE, SLASH, GlyphSet
from scriptvit.model.letters import EDGE
from scriptvit.train import sketches
from scriptvit.train.hands import CutWord, Hand
from scriptvit.train.invent import cropped

ENOUGH = 400  # real examples of a symbol, from which on it needs no sketch
SMALL, TALL = "aceınorsuvwxz", "bdhklABDEHMNPRST"
ROOM = 26  # px of paper added above and below a word, for what is drawn there
FINE = 4  # times finer than the word's ink, at which strokes are laid


@dataclass(frozen=True)
class Ruling:
    """A hand's lines, as rows from its middle."""

    tall: float
    small: float
    base: float

    @property
    def x_height(self) -> float:
        return self.base - self.small


class Sketcher:
    """Draws what the alphabet has, a sketch exists for, and the data is short of."""

    def __init__(self, glyphs: GlyphSet, hands: Sequence[Hand]) -> None:
        self.glyphs = glyphs
        counts = Counter(glyph for hand in hands for word in hand.words for glyph in word.glyphs.tolist())
        lacking = {n: 1 - counts[n] / ENOUGH for n, name in enumerate(glyphs.names) if name in sketches.SYMBOLS}
        self.symbols = [n for n, lack in lacking.items() for _ in range(round(4 * lack))]
        self.digits = [n for n in self.symbols if glyphs.names[n].isdigit()]
        self.marked: dict[int, list[tuple[int, ...]]] = {}  # for each mark, the symbols that have it
        for own in (own for own in glyphs.of_symbol if len(own) > 1 and counts[own[0]]):
            self.marked.setdefault(own[-1], []).append(own)

    def ruling(self, hand: Hand) -> Ruling:
        names = np.array(self.glyphs.names, object)[np.concatenate([word.glyphs for word in hand.words[:60]])]
        row, _, high, _ = np.concatenate([word.boxes for word in hand.words[:60]]).T
        small, tall = np.isin(names, list(SMALL)), np.isin(names, list(TALL))
        middle, half = (np.median(row[small]), 1.55 * np.median(high[small])) if small.any() else (0, 5.5)
        top = np.median((row - 1.8 * high)[tall]) if tall.any() else middle - 3 * half
        return Ruling(float(np.clip(top, middle - 4 * half, middle - 2.2 * half)), middle - half, middle + half)

    def add(self, word: CutWord, ruling: Ruling, thickness: float, rng: np.random.Generator) -> CutWord:
        """The word with some marks or some more symbols. `thickness` is the pen's, in the pixels of the word's ink."""
        rim = (ROOM, ROOM, 8, 8)
        ink = cv2.copyMakeBorder(word.ink, *(ZOOM * side for side in rim), cv2.BORDER_CONSTANT)
        owner = cv2.copyMakeBorder(word.owner, *rim, cv2.BORDER_REPLICATE)
        word = CutWord(ink, owner, word.glyphs, word.positions, word.middle + ROOM)
        if self.marked and (not self.symbols or rng.random() < 0.45):
            for _ in range(rng.integers(1, 4)):
                word = self._mark(word, ruling, thickness, rng)
        elif self.symbols:
            position = int(rng.integers(word.positions[-1] + 2))
            for _ in range(rng.integers(1, 4)):
                glyph = int(rng.choice(self.digits if self.digits and rng.random() < 0.15 else self.symbols))
                word = self._insert(word, glyph, position, ruling, thickness, rng)
                position = position if rng.random() < 0.6 else int(rng.integers(word.positions[-1] + 2))
        return cropped(word)

    def _mark(self, word: CutWord, ruling: Ruling, thickness: float, rng: np.random.Generator) -> CutWord:
        letters = np.flatnonzero(np.diff(word.positions, prepend=-1))
        present = set(word.glyphs[letters].tolist())
        fitting = [found for own in self.marked.values() if (found := [o for o in own if o[0] in present])]
        if not fitting:
            return word
        options = fitting[rng.integers(len(fitting))]
        weights = np.array([8.0 if self.glyphs.names[option[0]].isupper() else 1.0 for option in options])
        symbol = options[rng.choice(len(options), p=weights / weights.sum())]
        letter = int(rng.choice(letters[word.glyphs[letters] == symbol[0]]))
        # The letter's marks, such as the dot of an i, make way for those of the symbol.
        keep = (word.positions != word.positions[letter]) | (np.arange(len(word.glyphs)) == letter)
        ink = word.ink * _finer(keep[word.owner])
        owner = (keep.cumsum() - 1).astype(np.uint8)[word.owner]
        word = CutWord(ink, owner, word.glyphs[keep], word.positions[keep], word.middle)
        letter = int(keep[:letter].sum())
        left, top, wide, high = np.divide(cv2.boundingRect(((ink > 70) & _finer(owner == letter)).view(np.uint8)), ZOOM)
        _, centre, _, spread = word.boxes()[letter]
        left, wide = max(left, centre - EDGE * spread), min(wide, 2 * EDGE * spread)
        for number, mark in enumerate(symbol[1:], letter + 1):
            name = self.glyphs.names[mark]
            anchor, sketch = sketches.MARKS[name]
            right, up = sketches.ANCHORS.get((self.glyphs.names[symbol[0]], name), anchor)
            unit = (0.85 * high if name == SLASH else np.clip(ruling.x_height, 8, 12) + thickness / 4) * rng.uniform(
                0.85, 1.15, 2
            )
            origin = left + right * wide + rng.normal(0, 0.8 if name in ABOVE else 0.3), top + (1 - up) * high
            strokes = [origin + stroke * unit * (1, -1) for stroke in sketches.strokes_of(sketch)]
            word = _drawn(word, strokes, mark, number, word.positions[letter], thickness, rng)
        return word

    def _insert(
        self, word: CutWord, glyph: int, position: int, ruling: Ruling, thickness: float, rng: np.random.Generator
    ) -> CutWord:
        """Part the word before the symbol at `position`, and draw the glyph in the gap."""
        strokes = sketches.strokes_of(sketches.SYMBOLS[self.glyphs.names[glyph]])
        unit = np.clip(ruling.x_height, 8, 13) * rng.uniform(0.85, 1.2) + thickness / 4
        later, gaps = word.positions >= position, rng.uniform(1.5, 4, 2) + thickness / 4
        before, after = (word.ink * _finer(side[word.owner]) for side in (~later, later))
        ends = [np.flatnonzero(part.max(0) > 70) / ZOOM for part in (before, after)]
        start = (ends[0][-1] if len(ends[0]) else 0) + gaps[0]
        end = start + unit * max(stroke[:, 0].max() for stroke in strokes) + gaps[1]
        shift = max(0, round(end - ends[1][0])) if len(ends[1]) else round(end - start) + 8
        before = np.pad(before, ((0, 0), (0, ZOOM * shift)))
        after = np.pad(after, ((0, 0), (ZOOM * shift, 0)))
        owners = [np.pad(word.owner, ((0, 0), sides), "edge") for sides in ((0, shift), (shift, 0))]
        owner = np.where(
            cv2.resize(after, owners[0].shape[::-1], interpolation=cv2.INTER_AREA) > 0, owners[1], owners[0]
        )
        word = CutWord(np.maximum(before, after), owner, word.glyphs, word.positions + later, word.middle)
        lines = np.array([ruling.base + 0.9 * ruling.x_height, ruling.base, ruling.small, ruling.tall]) + word.middle
        lines = np.append(lines, 2 * lines[3] - lines[2]) + rng.normal(0, 0.5, 5)
        placed = [np.stack([start + unit * s[:, 0], np.interp(s[:, 1], range(-1, 4), lines)], 1) for s in strokes]
        return _drawn(word, placed, glyph, int((~later).sum()), position, thickness, rng)


def _finer(mask: np.ndarray) -> np.ndarray:
    return mask.repeat(ZOOM, 0).repeat(ZOOM, 1)


def _drawn(
    word: CutWord,
    strokes: list[np.ndarray],
    glyph: int,
    number: int,
    position: int,
    thickness: float,
    rng: np.random.Generator,
) -> CutWord:
    """The word with a new glyph as its `number`th, whose strokes (point, 2) are given as (col, row) of its owner."""
    waves, phases, lean = rng.normal(0, 0.16, (2, 2)), rng.uniform(0, 7, 2), rng.normal(0, 0.06)
    centre = np.concatenate(strokes).mean(0)
    strokes = [
        s + 0.6 * np.sin(s @ waves + phases) + rng.normal(0, 0.2, 2) + (s - centre)[:, ::-1] * (lean, 0)
        for s in strokes
    ]
    left, top = (np.concatenate(strokes).min(0) - 4).astype(int).clip(0)
    right, bottom = np.minimum((np.concatenate(strokes).max(0) + 5).astype(int), word.owner.shape[::-1])
    if right <= left or bottom <= top:
        left, top, (bottom, right) = 0, 0, word.owner.shape
    sheet = np.zeros((FINE * ZOOM * (bottom - top), FINE * ZOOM * (right - left)), np.uint8)
    points = [(FINE * ZOOM * (stroke - (left, top))).round().astype(np.int32) for stroke in strokes]
    cv2.polylines(sheet, points, False, 255, max(2, round(FINE * thickness * rng.uniform(0.8, 1.0))))
    new = cv2.GaussianBlur(cv2.resize(sheet, None, fx=1 / FINE, fy=1 / FINE, interpolation=cv2.INTER_AREA), (5, 5), 0.7)
    pressure = cv2.resize(rng.uniform(0.8, 1.08, (4, 3)), new.shape[::-1], interpolation=cv2.INTER_CUBIC)
    new = (new * pressure * DARKNESS).clip(0, 255).astype(np.uint8)
    ink, owner = word.ink.copy(), word.owner + (word.owner >= number).astype(np.uint8)
    under = ink[ZOOM * top : ZOOM * bottom, ZOOM * left : ZOOM * right]
    ours = cv2.resize(cv2.subtract(new, under), None, fx=1 / ZOOM, fy=1 / ZOOM, interpolation=cv2.INTER_AREA) > 0
    owner[top:bottom, left:right][ours] = number
    np.maximum(under, new, out=under)
    return CutWord(
        ink, owner, np.insert(word.glyphs, number, glyph), np.insert(word.positions, number, position), word.middle
    )
