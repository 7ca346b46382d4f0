"""Running a generator on words: encode a style once, then write any number of texts from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from scriptvit.alphabet import Symbols
from scriptvit.errors import InputError
from scriptvit.intake.level import DARKNESS
from scriptvit.intake.word import CANVAS_WIDTH, Word, level_words
from scriptvit.model.drawing import CellDrawing, Drawing, Written
from scriptvit.model.flow_generator import FlowGenerator
from scriptvit.model.protocol import HandwritingModel, device_of
from scriptvit.model.style import on_canvas

SYMBOLS_AT_ONCE = 96


@dataclass(frozen=True, eq=False)
class Style:
    """The style memory, and where each of its tokens came from."""

    ink: Tensor  # (image, row, col), in pixels
    tokens: Tensor  # (image, patch, width)
    keep: Tensor  # bool (image, patch): the tokens that are in the memory
    shape: tuple[int, int, int]  # (image, row, col), in patches
    words: tuple[Word, ...]  # as the model was shown them

    @cached_property
    def places(self) -> Tensor:
        """(token,) each memory token's position in the flattened `shape`."""
        return self.keep.flatten().nonzero()[:, 0]

    @cached_property
    def memory(self) -> Tensor:
        """(token, width)"""
        return self.tokens.flatten(0, 1)[self.places]

    @cached_property
    def hand(self) -> tuple[float, float]:
        """The slant and the darkness that levelling took out."""
        poses = [word.levelled.pose for word in self.words if word.levelled]
        return (poses[0].slant, float(np.median([pose.darkness for pose in poses]))) if poses else (0.0, DARKNESS)

    def shared_by(self, words: int) -> tuple[Tensor, Tensor]:
        """The memory and the bias that `decode` takes for this many words."""
        return self.memory.expand(words, -1, -1), self.memory.new_zeros(len(self.memory)).expand(words, -1)


def widest_word(model: HandwritingModel) -> int:
    """The width, at the model's `height`, past which a reference must be split."""
    return CANVAS_WIDTH if isinstance(model, FlowGenerator) else model.canvas[1]


def as_shown(model: HandwritingModel, words: Sequence[Word]) -> tuple[Word, ...]:
    """One hand's words with the `pixels` that this model reads."""
    return tuple(level_words(words, model.canvas) if isinstance(model, FlowGenerator) else words)


@torch.no_grad()
def encode_ink(model: HandwritingModel, ink: Tensor, words: Sequence[Word] = ()) -> Style:
    """`words` are those that `ink` shows, or that it was changed from."""
    grid = model.canvas[0] // model.patch[0], model.canvas[1] // model.patch[1]
    tokens, keep = model.encode(ink)
    if keep.shape != (len(ink), grid[0] * grid[1]) or tokens.shape[:2] != keep.shape:
        raise InputError(
            f"The model's encode gave shapes {tuple(tokens.shape)} and {tuple(keep.shape)}: its canvas and patch ask"
            f" for {grid[0] * grid[1]} tokens for each of {len(ink)} images."
        )
    return Style(ink, tokens, keep, (len(ink), *grid), tuple(words))


def encode_references(model: HandwritingModel, words: Sequence[Word]) -> Style:
    shown = as_shown(model, words)
    return encode_ink(model, on_canvas([word.pixels for word in shown], model.canvas).to(device_of(model)), shown)


def same_length_batches(texts: Sequence[Symbols]) -> Iterator[list[int]]:
    """Positions in `texts`, grouped so that no word is padded and a batch stays in the processor's cache."""
    by_length: dict[int, list[int]] = {}
    for position, text in enumerate(texts):
        by_length.setdefault(len(text), []).append(position)
    for length, positions in by_length.items():
        size = max(1, SYMBOLS_AT_ONCE // length)
        yield from (positions[start : start + size] for start in range(0, len(positions), size))


def draw(
    model: HandwritingModel, style: Style, texts: Sequence[Symbols], seeds: Sequence[int] = (), noise: float = 1.0
) -> Drawing:
    """Texts of one length. A model that draws each word anew takes a seed for each, by default 0, and the `noise`."""
    if isinstance(model, FlowGenerator):
        return model.draw(*style.shared_by(len(texts)), texts, seeds, noise)
    return CellDrawing(*model.decode(*style.shared_by(len(texts)), texts), len(texts[0]))


@torch.no_grad()
def write_words(
    model: HandwritingModel, style: Style, texts: Sequence[Symbols], seeds: Sequence[int] = (), noise: float = 1.0
) -> list[Written]:
    written: dict[int, Written] = {}
    for batch in same_length_batches(texts):
        drawing = draw(model, style, [texts[n] for n in batch], [seeds[n] for n in batch if len(seeds)], noise)
        written |= zip(batch, drawing.finish(*style.hand))
    return [written[position] for position in range(len(texts))]
