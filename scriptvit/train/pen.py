"""The last phase, in which the pen learns grain and edge from real words and their smooth redrawings."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scriptvit.engine.loop import Losses
from scriptvit.train.letters import Drawings, drawings
from scriptvit.train.phases import FlowPhase

SIDE, SAMPLES, DIRECTIONS = 5, 384, 48  # patches of this side, so many from each word, compared along so many lines


def texture_distance(fake: Tensor, real: Tensor) -> Tensor:
    """The sliced Wasserstein distance between the small patches of two drawings (word, row, col) of each word.

    It asks for the same kinds of patch, wherever they lie, so it does not average grain away as a pixel loss does.
    The patches are whitened first, or the strokes' shapes would drown the grain.
    """
    inked = (fake.detach() + real > 0.1).flatten(1) + 1e-6
    centres, cols = torch.multinomial(inked, SAMPLES, replacement=True), fake.shape[2]
    around = torch.arange(SIDE, device=fake.device) - SIDE // 2
    places = (centres[..., None] + (cols * around[:, None] + around).flatten()).clamp(0, inked.shape[1] - 1).flatten(1)
    patches = torch.stack([ink.flatten(1).gather(1, places) for ink in (fake, real)]).unflatten(2, (SAMPLES, -1))
    with torch.autocast(fake.device.type, enabled=False):
        variances, axes = torch.linalg.eigh(patches[1].detach().flatten(0, 1).T.cov().cpu())
        lines = (axes * (variances + 3e-4).rsqrt()).to(fake.device) @ torch.randn(
            SIDE**2, DIRECTIONS, device=fake.device
        )
        along = torch.cat([patches @ lines / SIDE, 4 * patches[..., :: SIDE + 1]], 3).mT.sort().values
    return F.l1_loss(along[0], along[1])


class Inking(FlowPhase[Drawings]):
    name = "pen"

    def learners(self) -> list[nn.Module]:
        return [self.course.networks.generator.pen]

    def make_round(self, rng: np.random.Generator) -> list[Drawings]:
        return drawings(self, rng, plain=True)

    def forward(self, step: int, chooser: np.random.Generator) -> Losses:
        batch, networks = self.batch(step), self.course.networks
        glyphs, generator = batch.glyphs, networks.generator
        with torch.no_grad():
            vectors = glyphs.with_codes(glyphs.encode(networks.glyph_encoder)[0])
            smooth = generator.synthesis(vectors, glyphs.boxes, glyphs.spelling, glyphs.pen, batch.frame).sigmoid()
        fake, real = generator.pen(smooth, glyphs.pen, torch.randn_like(smooth)), batch.ink / 255
        halved = F.avg_pool2d(fake, 2), F.avg_pool2d(real, 2)
        moved = F.avg_pool2d(fake - smooth, 4).abs().sum() / F.avg_pool2d(smooth, 4).sum()
        return {"grain": texture_distance(fake, real), "edge": texture_distance(*halved), "moved": 0.3 * moved}
