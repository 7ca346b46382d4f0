"""Hands -> what the flow generator's phases learn from, made afresh for each round of steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import torch

from scriptvit.intake.level import DARKNESS, halve, stroke_level, top_on_canvas
from scriptvit.model.glyphs import GlyphSet
from scriptvit.model.letters import WINDOW, window_reach
from scriptvit.model.levelled_style import CANVAS, PATCH
from scriptvit.model.pen import UNIT, USUAL, measure_pen
from scriptvit.model.style import INKED
from scriptvit.train.hands import CutWord, Hand
from scriptvit.train.invent import Invention
from scriptvit.train.recipe import Recipe
from scriptvit.train.sketching import Sketcher

LONGEST = 40  # glyphs in a word that is learned from
UNCHANGED = 0.25  # the share of hands that are left as they were written


@dataclass(frozen=True, eq=False)
class Example:
    word: CutWord
    pen: np.ndarray  # its hand's
    sharp: bool
    flaws: tuple[float, float, float] = (0.0, 0.0, 0.0)  # as a reference: its log zoom, its blur, and a seed

    @cached_property
    def ink(self) -> np.ndarray:
        return halve(self.word.ink)

    @cached_property
    def boxes(self) -> np.ndarray:
        return self.word.boxes(self.ink)

    def windows(self) -> np.ndarray:
        """uint8 (glyph, row, col): each glyph's own ink, centred and scaled to its box."""
        steps = 2 * window_reach(self.boxes[:, 2:]) / WINDOW
        starts = self.boxes[:, :2] + (self.word.middle - 0.5, -0.5) - steps * (np.array(WINDOW) - 1) / 2
        flags, found = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, []
        for number, ((down, across), (top, left)) in enumerate(zip(steps.tolist(), starts.tolist())):
            own, warp = self.ink * (self.word.owner == number), np.array([[across, 0, left], [0, down, top]])
            found.append(cv2.warpAffine(own, warp, WINDOW[::-1], flags=flags))
        return np.stack(found)

    def reference(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As the style encoder is shown it: uint8 ink, the (row, col) of each inked patch, and the glyph most in it."""
        (zoom, blur, seed), ink, owner = self.flaws, self.ink, self.word.owner
        rng, zoom = np.random.default_rng(int(seed)), min(np.exp(zoom), CANVAS[0] / len(ink), 300 / ink.shape[1])
        if zoom != 1:
            size = max(1, int(zoom * ink.shape[1])), max(1, int(zoom * len(ink)))
            ink = cv2.resize(self.word.ink, size, interpolation=cv2.INTER_AREA)
            owner = cv2.resize(owner, size, interpolation=cv2.INTER_NEAREST)
        if blur:  # as intake leaves a soft or small photo: its haze is cut off, and its darkness is made up for
            ink = cv2.GaussianBlur(ink, (0, 0), blur) * (1 + 0.08 * blur * rng.standard_normal(ink.shape, np.float32))
            ink = np.minimum(ink, 2 * (ink - rng.uniform(0.05, 0.2) * ink.max())).clip(0, 255).astype(np.uint8)
            ink = cv2.convertScaleAbs(ink, alpha=255 * DARKNESS / stroke_level(ink))
        top = top_on_canvas(len(ink), zoom * self.word.middle + (rng.normal(0, 1.5) if seed else 0), CANVAS[0])
        rim = top, CANVAS[0] - top - len(ink), 0, -ink.shape[1] % PATCH
        ink, owner = (cv2.copyMakeBorder(image, *rim, cv2.BORDER_CONSTANT) for image in (ink, owner))
        if seed and ink.shape[1] > 40 and rng.random() < 0.12:  # so that erased ink is nothing new later
            cv2.circle(
                ink, (int(rng.integers(ink.shape[1])), int(rng.integers(20, 44))), int(rng.integers(4, 11)), 0, -1
            )
        rows, cols = np.nonzero(ink >= max(1, INKED * ink.max()))
        count, across = len(self.word.glyphs), ink.shape[1] // PATCH
        pairs = ((rows // PATCH * across + cols // PATCH) * count + owner[rows, cols]).astype(np.int64)
        amounts = np.bincount(pairs, minlength=ink.size // PATCH**2 * count).reshape(-1, count)
        inked = np.flatnonzero(amounts.any(1))
        return ink, np.stack(np.divmod(inked, across), 1), amounts[inked].argmax(1)


class Examples:
    """Draws hands, and some of the words of each."""

    def __init__(self, hands: Sequence[Hand], glyphs: GlyphSet, recipe: Recipe, as_written: bool = False) -> None:
        self.hands, self.glyphs, self.recipe, self.as_written = hands, glyphs, recipe, as_written
        self.sketcher = Sketcher(glyphs, hands)
        counts = np.bincount(np.concatenate([word.glyphs for hand in hands for word in hand.words]))
        rarity = np.clip((0.004 * counts.sum() / counts.clip(1)) ** 0.5, 1, 5)
        # Words with a rare glyph are drawn more often, and short ones, which are mostly the same few, less.
        self.worth = [
            np.array(
                [rarity[w.glyphs].max() * min(len(w.glyphs), 6) * (len(w.glyphs) <= LONGEST) + 1e-9 for w in hand.words]
            )
            for hand in hands
        ]
        chances, sources = np.array([own.sum() for own in self.worth]) ** 0.7, np.array([hand.source for hand in hands])
        if recipe.source_weights and not as_written:
            chances *= np.array(recipe.source_weights)[sources] / np.bincount(sources, chances)[sources]
        self.chances = chances / chances.sum()

    def draw(self, rng: np.random.Generator, words: int, plain: bool = False) -> list[Example]:
        """One hand. If `plain`, its words are not resampled, and so keep their grain."""
        number = rng.choice(len(self.hands), p=self.chances)
        hand, worth, plain = self.hands[number], self.worth[number], plain or self.as_written
        chosen = rng.choice(len(worth), min(words, max(1, (worth > 1e-6).sum())), False, worth / worth.sum())
        cut = [hand.words[n].open() for n in chosen]
        if plain:
            return [Example(word, pen, hand.sharp) for pen in [_pen(cut)] for word in cut]
        if (sketched := np.flatnonzero(rng.random(len(cut)) < self.recipe.sketches)).size:
            ruling, thickness = self.sketcher.ruling(hand), float(np.exp(_pen(cut)[0] * UNIT[0] + USUAL[0]))
            for n in (n for n in sketched if len(cut[n].glyphs) < LONGEST - 8):
                cut[n] = self.sketcher.add(cut[n], ruling, thickness, rng)
        if self.recipe.augment and rng.random() > UNCHANGED:
            invention = Invention.draw(rng, len(self.glyphs), self.recipe.habits)
            cut = [invention.apply(word) for word in cut]
        pen, spread = _pen(cut), 0.1 * (rng.random() < 0.3)
        blur = rng.uniform(0.4, 1.4) * (rng.random() < 0.2 and hand.sharp)
        return [
            Example(word, pen, hand.sharp, (rng.normal(0, spread), blur, 1 + int(rng.integers(2**31)))) for word in cut
        ]


def _pen(words: Sequence[CutWord]) -> np.ndarray:
    return np.mean([measure_pen(word.ink) for word in sorted(words, key=lambda word: -len(word.glyphs))[:4]], 0)


def put(arrays: Sequence[np.ndarray], device: torch.device) -> torch.Tensor:
    return torch.from_numpy(np.concatenate(arrays)).to(device)
