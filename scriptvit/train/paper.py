"""The paper's training, in which everything learns at once."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from scriptvit.engine.loop import Losses, Phase
from scriptvit.engine.optimisers import adam
from scriptvit.engine.weights import update_ema
from scriptvit.model.recogniser import FRAME
from scriptvit.model.style import as_bias
from scriptvit.train import losses
from scriptvit.train.batches import Batches, Words
from scriptvit.train.paper_networks import PaperNetworks


class Joint(Phase):
    """The paper's training: the three critics by equation 8 at every step, and the generator by equation 7 at some."""

    name = "joint"
    partial = True

    def __init__(self, networks: PaperNetworks, batches: Batches) -> None:
        super().__init__(1.0)
        self.batches, self.recipe, self.average = batches, batches.recipe, lambda: networks.average
        self.generator, self.discriminator = networks.generator, networks.discriminator
        self.recogniser, self.classifier = networks.recogniser, networks.classifier

    def begin(self, go_on: Callable[[], bool]) -> None:
        self.optimisers = [adam(self.parameters(), self.recipe.rate, self.recipe.betas)]

    def after_step(self, step: int) -> None:
        if step % self.recipe.generator_every == 0:
            update_ema(self.average(), self.generator, self.recipe.ema, step)

    def forward(self, step: int, chooser: np.random.Generator) -> Losses:
        real = self.batches.words(chooser, self.recipe.batch)
        learning = step % self.recipe.generator_every == 0
        with torch.set_grad_enabled(learning):
            fake = self._write(real)
        everywhere = torch.ones_like(fake[:, 0, ::8])
        judged, frames = (losses.within(real.width, real.ink.shape[2] // n, n) for n in (8, FRAME))
        verdicts = self.discriminator(real.ink), self.discriminator(fake.detach())
        result = {
            "discriminator": losses.discriminator_hinge(verdicts[0], judged, verdicts[1], everywhere),
            "ctc_real": losses.reading_loss(self.recogniser(real.ink), real.text).mean(),
            "writer_real": losses.writer_loss(self.classifier(real.ink), frames, real.writer),
        }
        if learning:
            read, named = (critic.frozen()(fake) for critic in (self.recogniser, self.classifier))
            result["adversarial"] = losses.generator_hinge(self._judge_without_learning(fake), everywhere)
            result["ctc"] = losses.reading_loss(read, real.text).mean()
            result["writer"] = losses.writer_loss(named, torch.ones_like(named[..., 0]), real.writer)
        return result

    def _write(self, real: Words) -> Tensor:
        generator, shown, words = self.generator, self.batches.references(real, self.generator.config), len(real.ink)
        memory = generator.style_encoder(shown.patches, shown.places, as_bias(shown.keep)).reshape(
            words, -1, generator.config.width
        )
        fused = generator.fusion(generator.content_encoder(real.text), memory, as_bias(shown.keep.reshape(words, -1)))
        return generator.synthesis(fused)

    def _judge_without_learning(self, fake: Tensor) -> list[Tensor]:
        """The discriminator's verdicts, with gradients for the image only."""
        verdicts = self.discriminator.requires_grad_(False).eval()(fake)
        self.discriminator.requires_grad_(True).train()
        return verdicts
