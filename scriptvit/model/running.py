"""Running a generator on words: encode a style once, then write any number of texts from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from scriptvit.alphabet import Symbols
from scriptvit.model.protocol import HandwritingModel, device_of
from scriptvit.model.stretch import finish
from scriptvit.model.style import on_canvas

SYMBOLS_AT_ONCE = 64


@dataclass(frozen=True)
class Style:
    """The style memory, and where each of its tokens came from."""

    memory: Tensor  # (token, width)
    places: Tensor  # (token,) positions in the flattened `shape`
    shape: tuple[int, int, int]  # (image, row, col)

    def shared_by(self, words: int) -> tuple[Tensor, Tensor]:
        """The memory and the bias that `decode` takes for this many words."""
        return self.memory.expand(words, -1, -1), self.memory.new_zeros(len(self.memory)).expand(words, -1)


@torch.no_grad()
def encode_words(model: HandwritingModel, words: Sequence[np.ndarray]) -> Style:
    memory, keep = model.encode(on_canvas(words, model.canvas).to(device_of(model)))
    places = keep.flatten().nonzero()[:, 0]
    grid = model.canvas[0] // model.patch[0], model.canvas[1] // model.patch[1]
    return Style(memory.flatten(0, 1)[places], places, (len(words), *grid))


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
