"""The autoencoder of glyphs, whose decoder is the synthesis network.

A glyph is a short code for its shape, and a box that says where it lies and how large it is. The encoder sees a glyph's
own ink alone, centred and scaled to its box, so a code holds neither its neighbours nor its place on the line. The
decoder lays each glyph's features in its box on one canvas, and draws the strokes and the joins from their sum.
"""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scriptvit.intake.level import ZOOM
from scriptvit.model.glyphs import Spelling
from scriptvit.model.style import take

CODE = 24  # numbers for a glyph's shape
PLACEMENT = 4  # numbers for its box: gap to the letter before, height on the line, log height and log width
PEN = 3  # numbers for a hand's pen: thickness, sharpness and grain
WINDOW = (32, 24)  # (rows, cols) at which the encoder sees a glyph
STRIDE = 2  # pixels of a levelled word for each cell of the canvas
EDGE = 1.7  # standard deviations from a glyph's centre to its edge, as in an even bar
MARGIN = 6  # pixels of bare canvas around the glyphs' windows, which is as far as the canvas's convolutions reach
UNITS = (2.5, 3.0, 0.2, 0.2)  # of the placement, so that each number varies about as much as those of the code
USUAL_SIZE = 3.5


def window_reach[Array: (Tensor, np.ndarray)](size: Array) -> Array:
    """A glyph's standard deviation -> half the side of its window."""
    return 2.6 * size + 2.5


def to_placement(boxes: Tensor, spelling: Spelling, sides: Tensor) -> Tensor:
    """Boxes (row, glyph, 4) -> numbers that do not depend on where the word lies.

    A box is the row and column of the ink's centre, with row 0 half way up the small letters, and its standard
    deviations down and across. A mark is placed from its letter; `sides` is -1 for marks above and 1 for those below.
    """
    row, col, high, wide = boxes.unbind(2)
    other, letter = take(boxes, spelling.before).unbind(2), spelling.is_letter
    first = spelling.before == torch.arange(boxes.shape[1], device=boxes.device)
    gap = (col - other[1] - letter * EDGE * (wide + other[3])) * ~first
    rise = row - ~letter * (other[0] + sides[spelling.glyph] * EDGE * other[2])
    return torch.stack([gap, rise, (high / USUAL_SIZE).log(), (wide / USUAL_SIZE).log()], 2) / boxes.new_tensor(UNITS)


def to_boxes(placement: Tensor, spelling: Spelling, sides: Tensor) -> Tensor:
    """The inverse, for one word a row. Each word begins at column 0."""
    gap, rise, high, wide = (placement.float() * placement.new_tensor(UNITS, dtype=torch.float32)).unbind(2)
    high, wide, letter = (
        USUAL_SIZE * high.clamp(-2, 1.7).exp(),
        USUAL_SIZE * wide.clamp(-2, 1.7).exp(),
        spelling.is_letter,
    )
    gap, rise = gap.clamp(-25, 40), rise.clamp(-50, 50)
    advance = (gap + EDGE * (wide + wide.gather(1, spelling.before))).clamp(min=1) * letter
    cols = advance.cumsum(1) - advance[:, :1] + EDGE * wide[:, :1]
    above = rise.gather(1, spelling.letter) + sides[spelling.glyph] * EDGE * high.gather(1, spelling.letter)
    return torch.stack([rise + ~letter * above, cols + ~letter * gap, high, wide], 2)


@dataclass(frozen=True)
class Frame:
    """The part of the plane that a batch is drawn on, in pixels of a levelled word; all multiples of `STRIDE`."""

    top: int
    left: int
    rows: int
    cols: int

    @classmethod
    def around(cls, boxes: Tensor, real: Tensor) -> "Frame":
        """Large enough for every glyph, so that nothing is clipped, and in few sizes, so that kernels are reused."""
        centres, reach = boxes[real][:, :2].detach(), window_reach(boxes[real][:, 2:].detach()) + MARGIN
        (top, left), (bottom, right) = (centres - reach).amin(0).tolist(), (centres + reach).amax(0).tolist()
        top, left = int(top // STRIDE * STRIDE), int(left // STRIDE * STRIDE)
        return cls(top, left, -int((top - bottom) // 8) * 8, -int((left - right) // 16) * 16)


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(channels, channels, 3, padding=1) for _ in range(2))
        nn.init.zeros_(self.second.weight)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(F.silu(self.first(F.silu(x))))


class GlyphEncoder(nn.Module):
    """Only training uses it."""

    def __init__(self, glyphs: int) -> None:
        super().__init__()
        layers = nn.Conv2d(1, 32, 4, 2, 1), nn.SiLU(), nn.Conv2d(32, 64, 4, 2, 1), nn.SiLU(), nn.Conv2d(64, 96, 4, 2, 1)
        self.convs, self.squeeze = nn.Sequential(*layers), nn.Linear(96 * WINDOW[0] * WINDOW[1] // 64, 384)
        self.named, self.told = nn.Embedding(glyphs, 384), nn.Linear(2 + PEN, 384)
        self.out = nn.Sequential(nn.SiLU(), nn.Linear(384, 384), nn.SiLU(), nn.Linear(384, 2 * CODE))
        nn.init.normal_(self.named.weight, std=0.1)

    def forward(self, windows: Tensor, glyph: Tensor, placement: Tensor, pen: Tensor, named: Tensor) -> Tensor:
        """Windows (glyph, row, col) -> (2, glyph, CODE): the mean and the log variance of each code.

        Where `named` is false the encoder is not told which glyph it sees, as for one that is new to it.
        """
        seen = self.convs(4 * windows[:, None].contiguous(memory_format=torch.channels_last))
        seen = seen.permute(0, 2, 3, 1).flatten(1)
        told = self.told(torch.cat([placement[:, 2:] / 3, pen], 1)) + self.named(glyph) * named[:, None]
        mean, spread = self.out(self.squeeze(F.layer_norm(seen, seen.shape[1:])) + told).float().chunk(2, 1)
        return torch.stack([mean, spread - 3])


class Synthesis(nn.Module):
    def __init__(self, glyphs: int, channels: tuple[int, ...]) -> None:
        super().__init__()
        hidden, coarse, middle, fine = channels
        self.from_codes, self.named = nn.Linear(3 * (CODE + PLACEMENT) + PEN, hidden), nn.Embedding(glyphs, hidden)
        self.mix = nn.Sequential(nn.SiLU(), nn.Linear(hidden, hidden))
        self.expand = nn.Sequential(nn.SiLU(), nn.Linear(hidden, coarse * WINDOW[0] * WINDOW[1] // 64))
        self.enlarge = nn.Sequential(
            nn.SiLU(),
            nn.ConvTranspose2d(coarse, middle, 4, 2, 1),
            Residual(middle),
            nn.SiLU(),
            nn.ConvTranspose2d(middle, fine, 4, 2, 1),
        )
        self.from_pen = nn.Linear(PEN, fine)
        self.strokes = nn.Sequential(Residual(fine), nn.SiLU(), nn.Conv2d(fine, (STRIDE * ZOOM) ** 2, 3, padding=1))
        nn.init.normal_(self.named.weight, std=0.1)
        nn.init.constant_(self.strokes[-1].bias, -3)  # type: ignore[arg-type]

    def forward(
        self, vectors: Tensor, boxes: Tensor, spelling: Spelling, pen: Tensor, frame: Frame, named: Tensor | None = None
    ) -> Tensor:
        """Vectors (word, glyph, number) and pens (word, PEN) -> logits of ink, `ZOOM` times the frame."""
        real, (words, glyphs, _) = spelling.word >= 0, vectors.shape
        vectors = torch.cat([vectors[..., :CODE], vectors[..., CODE:] / 3], 2)
        told = torch.cat([spelling.beside(vectors), pen[:, None].expand(-1, glyphs, -1)], 2)[real]
        names = self.named(spelling.glyph[real])
        hidden = self.from_codes(told) + (names if named is None else names * named[:, None])
        coarse = self.expand(hidden + self.mix(hidden)).unflatten(1, (WINDOW[0] // 8, WINDOW[1] // 8, -1))
        features = self.enlarge(coarse.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)  # (glyph, row, col, channel)
        _, high, wide, channels = features.shape
        down = _spread(boxes[real][:, 0] - frame.top, boxes[real][:, 2], frame.rows // STRIDE, high)
        across = _spread(boxes[..., 1] - frame.left, boxes[..., 3], frame.cols // STRIDE, wide)
        columns = (down.to(features.dtype) @ features.flatten(2)).unflatten(2, (wide, channels)).transpose(1, 2)
        laid = columns.new_zeros(words, glyphs, *columns.shape[1:]).index_put_((real,), columns)
        canvas = across.transpose(1, 2).flatten(2).to(laid.dtype) @ laid.view(words, glyphs * wide, -1)
        canvas = canvas.unflatten(2, (-1, channels)) + self.from_pen(pen)[:, None, None]  # (word, col, row, channel)
        drawn = self.strokes(canvas.permute(0, 3, 2, 1).contiguous(memory_format=torch.channels_last))
        return F.pixel_shuffle(drawn, STRIDE * ZOOM)[:, 0].float()


def _spread(centre: Tensor, size: Tensor, cells: int, features: int) -> Tensor:
    """Linear weights (..., cell, feature) that lay a window's features on the canvas, along one axis."""
    places = (torch.arange(cells, device=centre.device) + 0.5) * STRIDE - centre[..., None]
    within = (places / window_reach(size)[..., None] + 1) * features / 2 - 0.5
    return (1 - (within[..., None] - torch.arange(features, device=centre.device)).abs()).clamp(min=0)
