"""The paper's training, in which everything learns at once."""

from collections.abc import Callable

import numpy as np
import torch

from scriptvit.engine.loop import Losses
from scriptvit.model.style import as_bias
from scriptvit.train import losses
from scriptvit.train.critics import FRAME
from scriptvit.train.phases import GeneratorPhase, adam, remember


class Joint(GeneratorPhase):
    """The paper's training: the three critics by equation 8 at every step, and the generator by equation 7 at some."""

    name = "joint"
    partial = True

    def begin(self, go_on: Callable[[], bool]) -> None:
        networks = self.networks()
        self.generator, self.discriminator = networks.generator, networks.discriminator
        self.recogniser, self.classifier = networks.recogniser, networks.classifier
        self.optimisers = [adam(self.parameters(), self.recipe.rate, self.recipe.betas)]

    def after_step(self, step: int) -> None:
        if step % self.recipe.generator_every == 0:
            self.follow(step)

    def forward(self, step: int, chooser: np.random.Generator) -> Losses:
        generator, real = self.generator, self.batches.words(chooser, self.recipe.batch)
        learning = step % self.recipe.generator_every == 0
        with torch.set_grad_enabled(learning):
            memory, keep = remember(generator.style_encoder, self.batches.references(real, 0), len(real.ink))
            fake = generator.synthesis(generator.fusion(generator.content_encoder(real.text), memory, as_bias(keep))[0])
        everywhere = torch.ones_like(fake[:, 0, ::8])
        judged, frames = (losses.within(real.widths, real.ink.shape[2] // n, n) for n in (8, FRAME))
        verdicts = self.discriminator(real.ink, []), self.discriminator(fake.detach(), [])
        result = {
            "discriminator": losses.discriminator_hinge(verdicts[0], judged, verdicts[1], everywhere),
            "ctc_real": losses.reading_loss(self.recogniser(real.ink)[0], real.text).mean(),
            "writer_real": losses.writer_loss(self.classifier(real.ink)[0], frames, real.writer, None),
        }
        if learning:
            read, named = (critic.frozen()(fake)[0] for critic in (self.recogniser, self.classifier))
            result["adversarial"] = losses.generator_hinge(self.judge_without_learning(fake, []), everywhere)
            result["ctc"] = losses.reading_loss(read, real.text).mean()
            result["writer"] = losses.writer_loss(named, torch.ones_like(named[..., 0]), real.writer, None)
        return result
