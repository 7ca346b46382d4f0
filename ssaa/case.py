"""One word as a model wrote it, and the means to have it written again from changed ink."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from scriptvit.alphabet import Symbols
from scriptvit.model.drawing import Drawing, Written
from scriptvit.model.protocol import HandwritingModel
from scriptvit.model.running import Style, draw, encode_ink, same_length_batches
from scriptvit.model.style import as_bias, inked, kept_first, take, to_patches
from ssaa.capture import by_word, capture
from ssaa.maps import to_grids
from ssaa.settings import Settings

VARIANTS_AT_ONCE = 8


class Gated(ABC):
    """A model's output from some ink, and the means to have it made again from changed ink."""

    settings: Settings

    @property
    @abstractmethod
    def ink(self) -> Tensor:
        """(image, row, col)"""

    @property
    @abstractmethod
    def patch(self) -> tuple[int, int]:
        """The pixels that share a score."""

    @cached_property
    def inked(self) -> np.ndarray:
        """bool (image, row, col): the patches that hold ink."""
        return (
            inked(to_patches(self.ink, self.patch))
            .view(len(self.ink), self.ink.shape[1] // self.patch[0], -1)
            .cpu()
            .numpy()
        )

    def gated(self, gates: Tensor | np.ndarray) -> Tensor:
        """The references with each patch's ink multiplied by its gate: (..., image, row, col), in patches -> pixels."""
        ink, (high, wide) = self.ink, self.patch
        factors = torch.as_tensor(gates, device=ink.device).repeat_interleave(high, -2).repeat_interleave(wide, -1)
        spare = (0, ink.shape[2] - factors.shape[-1], 0, ink.shape[1] - factors.shape[-2])
        return ink * torch.nn.functional.pad(factors, spare)

    @abstractmethod
    def rewrite(self, inks: Tensor) -> Tensor:
        """Other ink (variant, image, row, col) -> outputs, without gradients."""

    @abstractmethod
    def redraw(self, inks: Tensor) -> Tensor:
        """As `rewrite`, with gradients, for ink that is only fainter than this case's."""

    @abstractmethod
    def change(self, drawn: Tensor) -> Tensor:
        """Outputs -> (variant,) how far each is from this case's."""


@dataclass(frozen=True, eq=False)
class Case(Gated):
    """What every method is given. A method is a function from a case to float32 scores (image, row, col)."""

    model: HandwritingModel
    style: Style
    symbols: Symbols
    settings: Settings
    batch: tuple[Drawing, int]  # the drawing that this word is part of, and its place in that
    written: Written
    attention: np.ndarray  # (layer, head, symbol, image, row, col)

    @property
    def ink(self) -> Tensor:
        return self.style.ink

    @property
    def patch(self) -> tuple[int, int]:
        return self.model.patch

    @property
    def drawn(self) -> Tensor:
        """Ink (row, col), with an even share of the columns for each symbol."""
        return self.batch[0].cells[self.batch[1]]

    @property
    def generated(self) -> np.ndarray:
        """uint8 (row, col), at the natural width."""
        return self.written.pixels

    @cached_property
    def focus(self) -> Tensor:
        """Weights (col,) for a mean over the pixels of the chosen symbols, each an even share of the columns."""
        rows, cols = self.drawn.shape
        chosen = self.drawn.new_zeros(len(self.symbols))
        chosen[list(self.settings.symbols or range(len(chosen)))] = 1
        columns = chosen[torch.arange(cols, device=chosen.device) * len(chosen) // cols]
        return columns / (rows * columns.sum())

    def with_settings(self, settings: Settings) -> "Case":
        settings.check(*self.attention.shape[:3])
        return replace(self, settings=settings)

    def with_ink(self, ink: Tensor) -> "Case":
        """The same text, model and settings, from other references (image, row, col)."""
        return next(
            write_cases(self.model, encode_ink(self.model, ink, self.style.words), [self.symbols], self.settings)
        )

    def on_grid(self, scores: Tensor) -> np.ndarray:
        """Scores (..., token) -> (..., image, row, col)."""
        return to_grids(scores.detach().float().cpu().numpy(), self.style.places.cpu().numpy(), self.style.shape)

    def change(self, drawn: Tensor) -> Tensor:
        """Drawings (variant, row, col) -> (variant,) each one's mean absolute difference from this case's."""
        return ((drawn.clamp(0, 1) - self.drawn.clamp(0, 1)).abs() * self.focus).sum((1, 2))

    def decode(self, tokens: Tensor, keep: Tensor) -> Tensor:
        """Memories (variant, token, width) and which tokens count (variant, token) -> drawings (variant, row, col)."""
        places = kept_first(keep)
        keep = keep.gather(1, places)
        keep[:, 0] = True  # with no ink left, the model reads one patch of bare paper
        return self.model.decode(take(tokens, places), as_bias(keep), [self.symbols] * len(keep))[0]

    def redraw(self, inks: Tensor) -> Tensor:
        tokens, _ = self.model.encode(inks.flatten(0, 1))
        keep = self.style.keep.view(1, -1).expand(len(inks), -1)
        return self.decode(tokens.reshape(*keep.shape, -1), keep)

    @torch.no_grad()
    def rewrite(self, inks: Tensor) -> Tensor:
        """Other references (variant, image, row, col) -> drawings. Only images that differ are encoded again."""
        drawings = []
        for some in inks.split(VARIANTS_AT_ONCE):
            tokens, keep = self.style.tokens.repeat(len(some), 1, 1, 1), self.style.keep.repeat(len(some), 1, 1)
            changed = (some != self.style.ink).flatten(2).any(2)
            for image in changed.any(0).nonzero()[:, 0].tolist():  # an image's variants have about as many tokens
                which = changed[:, image]
                tokens[which, image], keep[which, image] = self.model.encode(some[which, image])
            drawings.append(self.decode(tokens.flatten(1, 2), keep.flatten(1, 2)))
        return torch.cat(drawings)

    def change_without(self, removed: np.ndarray) -> np.ndarray:
        """bool (variant, image, row, col): patches whose ink is removed before the encoder -> (variant,) changes."""
        parts = torch.from_numpy(~removed).split(VARIANTS_AT_ONCE)
        return torch.cat([self.change(self.rewrite(self.gated(part))) for part in parts]).cpu().numpy()


def write_cases(model: HandwritingModel, style: Style, texts: Sequence[Symbols], settings: Settings) -> Iterator[Case]:
    """Write these words from one style, in batches, with their attention captured. -> their cases, in order."""
    layers, places, cases = model.cross_attention, style.places.cpu().numpy(), {}
    for batch in same_length_batches(texts):
        words = [texts[position] for position in batch]
        settings.check(len(layers), layers[0].num_heads, len(words[0]))
        with torch.no_grad(), capture(layers) as readings:
            drawing = draw(model, style, words)
            written = drawing.finish(*style.hand)
        attention = by_word(readings, len(layers), len(batch), len(words[0])).float().cpu().numpy()
        for row, position in enumerate(batch):
            grids = to_grids(attention[row], places, style.shape)
            cases[position] = Case(model, style, words[row], settings, (drawing, row), written[row], grids)
    return (cases[position] for position in range(len(texts)))
