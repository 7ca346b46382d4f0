"""One line as a reader read it, and the means to ask how sure it is of that reading on changed ink."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from scriptvit.errors import InputError
from scriptvit.htr.decoding import Decoded
from scriptvit.htr.direction import logical_order
from scriptvit.htr.model import FRAME, Reader
from ssaa.case import VARIANTS_AT_ONCE, Gated
from ssaa.settings import Settings

PATCH, SLIGHT = (FRAME, FRAME), 0.02


@dataclass(frozen=True, eq=False)
class LineCase(Gated):
    """A case whose "drawing" is the log-probability of each symbol that was read, over the frames it was read at."""

    reader: Reader
    line: Tensor  # (1, row, col)
    frames: Tensor  # (1,)
    read: Decoded
    drawn: Tensor  # (symbol,)
    settings: Settings
    order: tuple[int, ...]  # for each position in the text, the symbol's place in `read`, which runs from left to right

    @classmethod
    def of(cls, reader: Reader, ink: Tensor, frames: Tensor, read: Decoded, settings: Settings) -> "LineCase":
        names = [reader.alphabet.symbols[output - 1] for output in read.outputs]
        case = cls(reader, ink, frames, read, ink, settings, tuple(logical_order(names, reader.config.direction)))
        return replace(case, drawn=case.rewrite(ink[None])[0])

    @property
    def ink(self) -> Tensor:
        return self.line

    @property
    def patch(self) -> tuple[int, int]:
        return PATCH

    @property
    def chosen(self) -> list[int]:
        return [self.order[position] for position in self.settings.symbols or range(len(self.order))]

    def _taught(self, inks: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        frames, count = self.frames.expand(len(inks)), len(inks)
        text, spans = (torch.as_tensor(a, device=inks.device)[None] for a in (self.read.outputs, self.read.spans))
        return self.reader.encode(inks[:, 0], frames), frames, text.expand(count, -1), spans.expand(count, -1, -1)

    def redraw(self, inks: Tensor) -> Tensor:
        with torch.backends.cudnn.flags(enabled=not torch.is_grad_enabled()):  # it has no gradient for an LSTM at rest
            memory, frames, text, spans = self._taught(inks)
            return self.reader.beliefs(memory, frames, text, spans).gather(2, text[..., None])[..., 0]

    @torch.no_grad()
    def rewrite(self, inks: Tensor) -> Tensor:
        return torch.cat([self.redraw(some) for some in inks.split(VARIANTS_AT_ONCE)])

    def target(self, drawn: Tensor) -> Tensor:
        return drawn[:, self.chosen].mean(1)

    def change(self, drawn: Tensor) -> Tensor:
        """The drop in the chosen symbols' probability. A rise, or a drop too small to matter, counts as none."""
        drop = (self.drawn.exp() - drawn.exp())[:, self.chosen].mean(1)
        return drop * (drop >= SLIGHT)

    @torch.no_grad()
    def attention(self) -> np.ndarray:
        """The decoder's attention on each frame, given to all the patches above it: (1, row, col)."""
        if self.reader.decoder is None:
            raise InputError("A CTC reader has no attention: use gradient, integrated-gradients or ablation.")
        memory, frames, text, spans = self._taught(self.ink[None])
        looked = self.reader.decoder.taught(memory, frames, text, spans[..., 0])[1][0, self.chosen, :-1].mean(0)
        return (looked / self.inked.shape[1]).expand(self.inked.shape).contiguous().cpu().numpy()
