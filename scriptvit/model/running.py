"""Running a generator on words: encode a style once, then write any number of texts from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from scriptvit.alphabet import Symbols
from scriptvit.errors import InputError
from scriptvit.model.protocol import HandwritingModel, device_of
from scriptvit.model.stretch import finish
from scriptvit.model.style import on_canvas

SYMBOLS_AT_ONCE = 64


@dataclass(frozen=True, eq=False)
class Style:
    """The style memory, and where each of its tokens came from."""

    ink: Tensor  # (image, row, col), in pixels
    tokens: Tensor  # (image, patch, width)
    keep: Tensor  # bool (image, patch): the tokens that are in the memory
    shape: tuple[int, int, int]  # (image, row, col), in patches

    @cached_property
    def places(self) -> Tensor:
        """(token,) each memory token's position in the flattened `shape`."""
        return self.keep.flatten().nonzero()[:, 0]

    @cached_property
    def memory(self) -> Tensor:
        """(token, width)"""
        return self.tokens.flatten(0, 1)[self.places]

    def shared_by(self, words: int) -> tuple[Tensor, Tensor]:
        """The memory and the bias that `decode` takes for this many words."""
        return self.memory.expand(words, -1, -1), self.memory.new_zeros(len(self.memory)).expand(words, -1)


@torch.no_grad()
def encode_ink(model: HandwritingModel, ink: Tensor) -> Style:
    grid = model.canvas[0] // model.patch[0], model.canvas[1] // model.patch[1]
    tokens, keep = model.encode(ink)
    if keep.shape != (len(ink), grid[0] * grid[1]) or tokens.shape[:2] != keep.shape:
        raise InputError(
            f"The model's encode gave shapes {tuple(tokens.shape)} and {tuple(keep.shape)}: its canvas and patch ask"
            f" for {grid[0] * grid[1]} tokens for each of {len(ink)} images."
        )
    return Style(ink, tokens, keep, (len(ink), *grid))


def encode_words(model: HandwritingModel, words: Sequence[np.ndarray]) -> Style:
    return encode_ink(model, on_canvas(words, model.canvas).to(device_of(model)))


def same_length_batches(texts: Sequence[Symbols]) -> Iterator[list[int]]:
    """Positions in `texts`, grouped so that no word is padded and a batch stays in the processor's cache."""
    by_length: dict[int, list[int]] = {}
    for position, text in enumerate(texts):
        by_length.setdefault(len(text), []).append(position)
    for length, positions in by_length.items():
        size = max(1, SYMBOLS_AT_ONCE // length)
        yield from (positions[start : start + size] for start in range(0, len(positions), size))


@torch.no_grad()
def write_words(model: HandwritingModel, style: Style, texts: Sequence[Symbols]) -> list[np.ndarray]:
    """-> uint8 words, dark on white, at their natural width."""
    written: dict[int, np.ndarray] = {}
    for batch in same_length_batches(texts):
        written |= zip(batch, finish(*model.decode(*style.shared_by(len(batch)), [texts[i] for i in batch])))
    return [written[position] for position in range(len(texts))]
