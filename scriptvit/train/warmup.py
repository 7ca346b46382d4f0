"""The two phases before a staged recipe's generator: first the critics, then the style encoder."""

from collections.abc import Callable

import numpy as np
import torch

from scriptvit.engine.loop import Losses
from scriptvit.train import losses
from scriptvit.train.critics import FRAME
from scriptvit.train.phases import GeneratorPhase, adam, probe_losses, remember


class Critics(GeneratorPhase):
    """The recogniser and the writer classifier learn from real words, at their natural width."""

    name = "critics"

    def begin(self, go_on: Callable[[], bool]) -> None:
        self.recogniser, self.classifier = self.networks().recogniser, self.networks().classifier
        self.optimisers = [adam(self.parameters(), self.recipe.critic_rate, (0.9, 0.99), 0.05)]

    def pace(self, step: int, progress: float) -> float:
        return min(1, (step + 10) / 100) * min(1, 0.02 + 1.5 * (1 - progress))

    def forward(self, step: int, chooser: np.random.Generator) -> Losses:
        # Two buckets a step: with one, batch norm would see words of a single width and length.
        parts = [self.batches.words(chooser, self.recipe.critic_batch // 2, shake=True) for _ in range(2)]
        if len(parts[0].ink) != len(parts[1].ink):
            parts = parts[:1]
        ink = torch.cat([part.ink for part in parts], 2)
        frames = [part.ink.shape[2] // FRAME for part in parts]
        read, named = (critic(ink)[0].split(frames, 1) for critic in (self.recogniser, self.classifier))
        ctc = [losses.reading_loss(logits, part.text).mean() for logits, part in zip(read, parts)]
        writer = [
            losses.writer_loss(logits, losses.within(part.widths, logits.shape[1], FRAME), part.writer, part.distortion)
            for logits, part in zip(named, parts)
        ]
        return {"ctc": torch.stack(ctc).mean(), "writer": torch.stack(writer).mean()}


class Encoder(GeneratorPhase):
    """The style encoder learns to name the writer, and the symbol under each patch."""

    name = "encoder"

    def begin(self, go_on: Callable[[], bool]) -> None:
        self.align(go_on)
        self.encoder, self.probe = self.networks().generator.style_encoder, self.networks().probe
        self.optimisers, self.clip = [adam(self.parameters(), self.recipe.encoder_rate, (0.9, 0.99), 0.05)], 3.0

    def pace(self, step: int, progress: float) -> float:
        return min(1, (step + 10) / 100) * min(1, 0.2 + 2 * (1 - progress))

    def forward(self, step: int, chooser: np.random.Generator) -> Losses:
        real = self.batches.words(chooser, self.recipe.batch)
        shown = self.batches.references(real, 0)
        return probe_losses(self.probe, *remember(self.encoder, shown, len(real.ink)), shown, real)
