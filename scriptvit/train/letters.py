"""The phase in which the synthesis network learns, as the decoder of a variational autoencoder of glyphs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from scriptvit.engine.loop import Losses
from scriptvit.intake.level import ZOOM
from scriptvit.model.flow_generator import FlowGenerator
from scriptvit.model.glyphs import Spelling
from scriptvit.model.letters import CODE, STRIDE, Frame, GlyphEncoder, to_placement
from scriptvit.train.examples import Example, put
from scriptvit.train.phases import FlowPhase

KL = 0.55  # the price of a nat in a code, in wrong pixels
UNNAMED = 0.1  # how often the networks are not told which glyph it is, so that they can take a new one
WORDS_A_HAND, GLYPHS_A_ROW = 6, 8


@dataclass(frozen=True)
class Glyphs:
    """Words, one a row, as the glyph encoder takes them."""

    spelling: Spelling
    boxes: Tensor  # (word, glyph, 4)
    placement: Tensor
    windows: Tensor  # of the real glyphs only
    pen: Tensor  # (word, PEN)

    @classmethod
    def of(cls, examples: Sequence[Example], generator: FlowGenerator, lifts: Sequence[float] = ()) -> "Glyphs":
        """Each word is moved down by its entry in `lifts`, if there are any."""
        device = generator.device
        spelling = Spelling.of([[(e.word.glyphs, e.word.positions)] for e in examples], device)
        boxes = torch.ones(*spelling.glyph.shape, 4, device=device)
        boxes[spelling.word >= 0] = put([e.boxes for e in examples], device)
        placement = to_placement(boxes, spelling, generator.sides)
        if len(lifts):
            boxes[..., 0] += boxes.new_tensor(lifts)[:, None]
        windows, pen = put([e.windows() for e in examples], device), put([e.pen[None] for e in examples], device)
        return cls(spelling, boxes, placement, windows, pen)

    def encode(self, encoder: GlyphEncoder, named: Tensor | None = None) -> Tensor:
        """-> the mean and the log variance (2, real glyph, CODE)."""
        real = self.spelling.word >= 0
        glyph, pen = self.spelling.glyph[real], self.pen[real.nonzero()[:, 0]]
        return encoder(self.windows / 255, glyph, self.placement[real], pen, glyph >= 0 if named is None else named)

    def with_codes(self, codes: Tensor) -> Tensor:
        """-> vectors (word, glyph, number)."""
        padded = codes.new_zeros(*self.boxes.shape[:2], CODE).index_put_((self.spelling.word >= 0,), codes)
        return torch.cat([padded, self.placement], 2)


@dataclass(frozen=True)
class Drawings:
    glyphs: Glyphs
    frame: Frame
    ink: Tensor  # uint8 (word, row, col), `ZOOM` times the frame

    @classmethod
    def of(cls, examples: Sequence[Example], generator: FlowGenerator) -> "Drawings":
        middles = [round(ZOOM * e.word.middle) for e in examples]
        top = -STRIDE * (2 + max(middles) // (ZOOM * STRIDE))
        bottom = max(len(e.word.ink) - middle for e, middle in zip(examples, middles)) // ZOOM + 3
        right = max(e.ink.shape[1] for e in examples) + 3
        frame = Frame(top, -4, -((top - bottom) // 8) * 8, -((-4 - right) // 16) * 16)
        ink = np.zeros((len(examples), ZOOM * frame.rows, ZOOM * frame.cols), np.uint8)
        for slot, example, middle in zip(ink, examples, middles):
            rows, cols = example.word.ink.shape
            slot[-ZOOM * top - middle :, -ZOOM * frame.left :][:rows, :cols] = example.word.ink
        lifts = [e.word.middle - middle / ZOOM for e, middle in zip(examples, middles)]
        return cls(Glyphs.of(examples, generator, lifts), frame, torch.from_numpy(ink).to(generator.device))


def drawings(phase: FlowPhase, rng: np.random.Generator, plain: bool = False) -> list[Drawings]:
    """A round's batches, each of words of about one width."""
    examples, wanted = list[Example](), phase.round_steps * phase.recipe.batch * GLYPHS_A_ROW
    while sum(len(e.word.glyphs) for e in examples) < wanted or len(examples) < phase.round_steps:
        examples += phase.course.examples.draw(rng, WORDS_A_HAND, plain)
    examples.sort(key=lambda e: e.ink.shape[1])
    sizes = np.cumsum([len(e.word.glyphs) for e in examples])
    cuts = np.searchsorted(sizes, np.linspace(0, sizes[-1], phase.round_steps + 1), "right")
    some = [examples[start:end] or examples[start - 1 : start] or examples[:1] for start, end in pairwise(cuts)]
    return [Drawings.of(some[n], phase.course.networks.generator) for n in rng.permutation(len(some))]


class Letters(FlowPhase[Drawings]):
    name = "letters"
    validate_every = 300

    def learners(self) -> list[nn.Module]:
        self.clip = 100.0
        return [self.course.networks.glyph_encoder, self.course.networks.generator.synthesis]

    def make_round(self, rng: np.random.Generator) -> list[Drawings]:
        return drawings(self, rng)

    def forward(self, step: int, chooser: np.random.Generator) -> Losses:
        batch, networks = self.batch(step), self.course.networks
        glyphs, ink = batch.glyphs, batch.ink / 255
        named = torch.rand(len(glyphs.windows), device=self.device) > UNNAMED
        mean, log_variance = glyphs.encode(networks.glyph_encoder, named)
        vectors = glyphs.with_codes(mean + torch.randn_like(mean) * (log_variance / 2).exp())
        logits = networks.generator.synthesis(vectors, glyphs.boxes, glyphs.spelling, glyphs.pen, batch.frame, named)
        off = logits.sigmoid() - ink
        # This adds half of the cross-entropy's gradient, which revives saturated pixels, without computing its value.
        wrong = off.abs().sum() + ((logits - logits.detach()) * off.detach()).sum() / 2
        nats = (mean**2 + log_variance.exp() - 1 - log_variance).sum() / 2
        return {"pixels": wrong / len(mean), "kl": KL * min(1, 0.1 + step / 500) * nats / len(mean)}
