"""ScriptViT with a code for each glyph between the fusion decoder and the synthesis network."""

import zlib
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scriptvit.alphabet import Alphabet, Symbols
from scriptvit.intake.word import HEIGHT
from scriptvit.model.blocks import nearness
from scriptvit.model.config import FlowConfig
from scriptvit.model.drawing import GlyphDrawing
from scriptvit.model.flow import VECTOR, Flow
from scriptvit.model.fusion import Fusion
from scriptvit.model.glyphs import GlyphSet, Spelling
from scriptvit.model.letters import CODE, EDGE, PEN, Frame, Synthesis, to_boxes
from scriptvit.model.levelled_style import CANVAS, PATCH, LevelledStyleEncoder
from scriptvit.model.pen import TILE, Pen, grain
from scriptvit.model.style import INKED, in_place, kept_first, take


class GlyphContentEncoder(nn.Module):
    """A symbol's query is the sum of its glyphs' embeddings, with a hint of its neighbours."""

    def __init__(self, glyphs: int, width: int) -> None:
        super().__init__()
        self.glyphs, self.hints = nn.Embedding(glyphs, width), nn.Embedding(glyphs, 32)
        self.from_hints = nn.Linear(3 * 32, width)

    def forward(self, spelling: Spelling, symbols: int) -> Tensor:
        """-> (row, symbol, width)"""
        own = self.glyphs(spelling.glyph) + self.from_hints(spelling.beside(self.hints(spelling.glyph))) / 2
        own = own * torch.where(spelling.is_letter, 1.0, 0.4 * (spelling.word >= 0))[..., None]
        return own.new_zeros(len(own), symbols, own.shape[2]).scatter_add(
            1, spelling.symbol[..., None].expand_as(own), own
        )


class FlowGenerator(nn.Module):
    """Images are encoded apart, and words are written apart. One pass of cross-attention is the only link."""

    height, canvas, patch = HEIGHT, CANVAS, (PATCH, PATCH)

    def __init__(self, config: FlowConfig, alphabet: Alphabet) -> None:
        super().__init__()
        self.config, self.alphabet, self.glyphs = config, alphabet, GlyphSet(alphabet)
        self.style_encoder = LevelledStyleEncoder(config)
        self.content_encoder = GlyphContentEncoder(len(self.glyphs), config.width)
        self.fusion = Fusion(config.width, 2 * config.width, config.layers, config.heads)
        self.to_pen = nn.Linear(config.width, PEN)
        self.flow = Flow(len(self.glyphs), config)
        self.synthesis = Synthesis(len(self.glyphs), config.channels)
        self.pen = Pen()

    @property
    def device(self) -> torch.device:
        return self.to_pen.weight.device

    @property
    def sides(self) -> Tensor:
        return torch.from_numpy(self.glyphs.sides).to(self.device)

    @property
    def cross_attention(self) -> list[nn.MultiheadAttention]:
        return [layer.multihead_attn for layer in self.fusion.layers]  # type: ignore[misc]

    @property
    def self_attention(self) -> list[nn.MultiheadAttention]:
        return [layer.self_attn for layer in self.fusion.layers]  # type: ignore[misc]

    def encode(self, ink: Tensor) -> tuple[Tensor, Tensor]:
        """Ink (image, row, col) -> memory (image, patch, width), and which patches are in it (image, patch)."""
        keep, places, shown = self._shown(ink)
        return in_place(self.style_encoder(*shown), places, keep), keep

    def encode_biased(self, ink: Tensor, bias: Tensor) -> Tensor:
        keep, places, (features, *rest) = self._shown(ink)
        return in_place(self.style_encoder(features, *rest, bias.gather(1, places)), places, keep)

    def patch_attention(self, ink: Tensor) -> Tensor:
        """Ink (image, row, col) -> the ViT's attention (layer, image, patch, patch read), averaged over heads."""
        keep, places, shown = self._shown(ink)
        spread = F.one_hot(places, keep.shape[1]).to(ink.dtype) * keep.gather(1, places)[..., None]
        return spread.mT @ self.style_encoder.attention(*shown) @ spread

    def _shown(self, ink: Tensor) -> tuple[Tensor, Tensor, tuple[Tensor, Tensor, Tensor]]:
        """-> which patches hold ink, their places in reading order, and the style encoder's arguments."""
        peaks = ink.detach().unflatten(1, (-1, PATCH)).amax(2).unflatten(2, (-1, PATCH)).amax(3)
        keep, across = (peaks > INKED * peaks.amax((1, 2), keepdim=True)).flatten(1), peaks.shape[2]
        places = kept_first(keep)
        ends = ((peaks.amax(1) > 0) * torch.arange(1, across + 1, device=ink.device)).amax(1).clamp(min=1)
        grids = self.style_encoder.patch_features([image[:, : PATCH * end] for image, end in zip(ink, ends.tolist())])
        rows, cols = places // across, places % across
        features = torch.cat(grids, 1)[rows, (ends.cumsum(0) - ends)[:, None] + cols.minimum(ends[:, None] - 1)]
        return keep, places, (features, torch.stack([rows, cols], 2), keep.gather(1, places).long() - 1)

    def fuse(self, spelling: Spelling, memory: Tensor, bias: Tensor, symbols: int) -> Tensor:
        """Rows of at most this many `symbols` read the memory. -> (row, glyph, width): each glyph's fused symbol."""
        word = spelling.word.new_full((len(spelling.word), symbols), -1)
        word = word.scatter_reduce(1, spelling.symbol, spelling.word, "amax")
        places = torch.arange(symbols, device=memory.device)
        among = nearness((places[:, None] - places).abs()[None].float(), word, self.config.heads, memory).flatten(0, 1)
        return take(
            self.fusion(self.content_encoder(spelling, symbols).to(memory.dtype), memory, bias, among), spelling.symbol
        )

    def draw(
        self, memory: Tensor, bias: Tensor, texts: Sequence[Symbols], seeds: Sequence[int] = (), noise: float = 1.0
    ) -> GlyphDrawing:
        """Write words of one length from `memory` (word, token, width), with `bias` added to the attention scores.

        A word's noise depends on its text and its seed alone. Less `noise` gives neater words.
        """
        if memory.stride(0) == 0 and bias.stride(0) == 0:  # one style, expanded
            memory, bias = memory[:1], bias[:1]
        spelt = [self.glyphs.spell([self.alphabet.index[symbol] for symbol in text]) for text in texts]
        spelling, symbols = Spelling.of([[word] for word in spelt], self.device), len(texts[0])
        starts, grains = np.zeros((*spelling.glyph.shape, VECTOR), np.float32), np.zeros((len(texts), 2), int)
        for number, (text, seed) in enumerate(zip(texts, seeds if len(seeds) else [0] * len(texts))):
            rng = np.random.default_rng([seed * (noise > 0), zlib.crc32(" ".join(text).encode())])
            grains[number] = rng.integers(TILE, size=2)
            starts[number] = rng.standard_normal(starts.shape[1:], np.float32)
        fused, letters = self.fuse(spelling, memory, bias, symbols), spelling.is_letter
        pen = self.to_pen(fused[letters].unflatten(0, (-1, symbols)).mean(1)).float()
        vectors = self.flow.sample(noise * torch.from_numpy(starts).to(self.device), fused, spelling)
        boxes = to_boxes(vectors[..., CODE:], spelling, self.sides)
        frame = Frame.around(boxes, spelling.word >= 0)
        ink = self.synthesis(vectors, boxes, spelling, pen, frame).sigmoid()
        _, centres, _, sizes = boxes[letters].unflatten(0, (-1, symbols)).unbind(2)
        between = centres[:, :-1].lerp(centres[:, 1:], sizes[:, :-1] / (sizes[:, :-1] + sizes[:, 1:]))
        reach = EDGE * sizes + 2
        edges = torch.cat([(centres - reach)[:, :1], between, (centres + reach)[:, -1:]], 1)
        return GlyphDrawing(
            ink, frame, edges, lambda: self.pen(ink, pen, torch.from_numpy(grain(grains, frame)).to(ink.device))
        )

    def decode(self, memory: Tensor, bias: Tensor, texts: Sequence[Symbols]) -> tuple[Tensor, Tensor]:
        """`draw` with seed 0, as the protocol has it: ink at 16 px a symbol, and the natural widths (word, symbol)."""
        drawing = self.draw(memory, bias, texts)
        return drawing.cells, drawing.edges.diff(dim=1)
