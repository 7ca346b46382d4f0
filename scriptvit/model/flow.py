"""The flow, which turns noise into the codes and placements of a word's glyphs (Lipman and others, 2023)."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from scriptvit.model.blocks import HEAD_WIDTH, Block, nearness
from scriptvit.model.config import FlowConfig
from scriptvit.model.glyphs import Spelling
from scriptvit.model.letters import CODE, PLACEMENT

VECTOR = CODE + PLACEMENT
TIMES = (0.0, 0.45, 0.75, 1.0)  # the ends of the Euler steps
# How far each step goes past the hand's velocity, away from nobody's: for a glyph's shape, and for its box. More than
# this on the boxes makes a caricature, in which a wide hand is wider still and a tight one's letters overlap.
GUIDANCE = (2.7, 1.4)
FREQUENCIES = 8


class Flow(nn.Module):
    def __init__(self, glyphs: int, config: FlowConfig) -> None:
        super().__init__()
        width = config.flow_width
        self.heads, self.named = width // HEAD_WIDTH, nn.Embedding(glyphs, 48)
        self.from_text, self.from_style = nn.Linear(3 * 48, width), nn.Linear(config.width, width, bias=False)
        self.from_vectors, self.from_time = nn.Linear(3 * VECTOR, width), nn.Linear(2 * FREQUENCIES, width)
        self.blocks = nn.ModuleList(Block(width) for _ in range(config.flow_depth))
        self.velocity = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, VECTOR))

    def prepare(self, fused: Tensor, spelling: Spelling) -> tuple[Tensor, Tensor]:
        """What every step needs. `fused` (row, glyph, width) is zero for a word in nobody's hand."""
        distance = (spelling.symbol[:, :, None] - spelling.symbol[:, None]).abs().float()
        told = self.from_text(spelling.beside(self.named(spelling.glyph))) + self.from_style(fused)
        return told, nearness(distance, spelling.word, self.heads, told)

    def forward(self, x: Tensor, time: Tensor, told: Tensor, among: Tensor, spelling: Spelling) -> Tensor:
        """The velocity at `time` (row, glyph), on the way from noise at 0 to the vectors at 1."""
        phases = time[..., None] * torch.logspace(0, 1.3, FREQUENCIES, device=x.device)
        h = told + self.from_vectors(spelling.beside(x)) + self.from_time(torch.cat([phases.sin(), phases.cos()], -1))
        for block in self.blocks:
            h = block(h, among)
        return self.velocity(h).float()

    def sample(self, noise: Tensor, fused: Tensor, spelling: Spelling) -> Tensor:
        """Noise (word, glyph, VECTOR) -> vectors, with classifier-free guidance (Ho and Salimans, 2022)."""
        x, both = noise, spelling.twice()
        told, among = self.prepare(torch.cat([fused, torch.zeros_like(fused)]), both)
        guidance = x.new_tensor([GUIDANCE[0]] * CODE + [GUIDANCE[1]] * PLACEMENT)
        for start, end in pairwise(TIMES):
            own, anyone = self(torch.cat([x, x]), x.new_full((1, 1), start), told, among, both).chunk(2)
            x = x + (end - start) * anyone.lerp(own, guidance)
        return x
