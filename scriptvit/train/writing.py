"""A staged recipe's last phase, in which the generator learns to write."""

from collections.abc import Callable
from math import cos, pi

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from scriptvit.engine.loop import Losses
from scriptvit.model.stretch import stretch
from scriptvit.model.style import as_bias
from scriptvit.train import losses
from scriptvit.train.batches import Words
from scriptvit.train.critics import DISTORTIONS, FRAME
from scriptvit.train.phases import GeneratorPhase, adam, pooled, probe_losses, remember


class Writing(GeneratorPhase):
    """The generator learns against the frozen critics and the discriminator.

    It writes each real word with that word's own symbol widths, so that the two can be compared place by place.
    """

    name = "generator"

    def begin(self, go_on: Callable[[], bool]) -> None:
        networks, recipe = self.networks(), self.recipe
        if not self.batches.aligned:
            self.align(go_on)
        self.generator, self.probe, self.discriminator = networks.generator, networks.probe, networks.discriminator
        self.frozen = networks.recogniser.frozen(), networks.classifier.frozen()
        symbols = self.generator.content_encoder.symbols.weight  # a rare symbol has few steps in which to move
        others = [w for net in (self.generator, self.probe) for w in net.parameters() if w is not symbols]
        self.optimisers = [
            adam(others, recipe.rate, recipe.betas, 0.01),
            adam([symbols], recipe.symbol_rate, recipe.betas),
            adam(self.discriminator.parameters(), recipe.discriminator_pace * recipe.rate, (0, recipe.betas[1])),
        ]
        self.clip = 10.0

    def pace(self, step: int, progress: float) -> float:
        return min(1, (step + 10) / 150) * (0.08 + 0.92 * min(1, 0.7 * (1 + cos(pi * progress))))

    def after_step(self, step: int) -> None:
        self.follow(step)

    def forward(self, step: int, chooser: np.random.Generator) -> Losses:
        generator, batches, recipe = self.generator, self.batches, self.recipe
        real = batches.words(chooser, recipe.batch)
        shown = batches.references(real, recipe.echo)
        words, _, cols = real.ink.shape
        memory, keep = remember(generator.style_encoder, shown, words)
        probed = probe_losses(self.probe, memory, keep, shown, real)
        # The first few styles are used again, for a text that nobody wrote.
        hand = torch.arange(words + int(recipe.unseen * words), device=memory.device) % words
        text = torch.cat([real.text, batches.misspelt(real.text[hand[words:]])])
        start = (24 * (2 * batches.rand(len(hand), 1) - 1)).clamp(min=0).long()
        queries = generator.content_encoder(text, start)
        fused, attention = generator.fusion(queries, memory[hand], as_bias(keep[hand]), need_weights=True)
        guessed = generator.widths(fused)
        too_wide = guessed.sum(1, keepdim=True) / real.widths[hand].sum(1, keepdim=True)
        widths = torch.cat([real.widths, (guessed / too_wide).detach()[words:]])
        drawn = generator.draw(fused, widths)
        fake = _clamped(stretch(_clamped(drawn), widths, cols))

        (read, read_features), (named, hand_features) = (critic(fake) for critic in self.frozen)
        with torch.no_grad():
            (real_read, real_read_features), (_, real_hand_features) = (critic(real.ink) for critic in self.frozen)
        features, real_features = [read_features[2], hand_features[2]], [real_read_features[2], real_hand_features[2]]
        style = self._named(real, memory.shape[2]) if recipe.name_writer else pooled(memory, keep).detach()
        symbols = _symbol_at(text, widths, cols)
        both = self.discriminator(
            torch.cat([real.ink, fake.detach()]),
            [torch.cat([a, b.detach()]) for a, b in zip(real_features, features)],
            torch.cat([style, style[hand]]),
            torch.cat([symbols[:words], symbols]),
        )
        real_verdicts, fake_verdicts = [v[:words] for v in both], [v[words:] for v in both]
        verdicts = self.judge_without_learning(fake, features, style[hand], symbols)

        judged, frames = (losses.within(widths, cols // step, step) for step in (8, FRAME))
        # A word need be no easier to read than its writer made it.
        too_hard = F.relu(losses.reading_loss(read, text) - losses.reading_loss(real_read, real.text)[hand]).mean()
        texture = losses.texture_distance(
            [feature[:words] for feature in (*hand_features[:3], *read_features[:2])],
            [*real_hand_features[:3], *real_read_features[:2]],
        )
        shape = [losses.shape_distance(a[:words], b, frames[:words]) for a, b in zip(features, real_features)]
        copied = losses.within(real.widths, cols // 2, 2) & shown.echo[:, None]
        off = (guessed[:words] / real.widths).log().abs().mean() + too_wide[:words].log().abs().mean()
        same = (text[..., None] == shown.symbols.view(words, 1, -1)[hand]) & keep[hand, None]
        return {
            "discriminator": losses.discriminator_hinge(real_verdicts, judged[:words], fake_verdicts, judged),
            "adversarial": recipe.adversarial * losses.generator_hinge(verdicts, judged),
            "ctc": recipe.ctc * too_hard,
            "writer": recipe.writer * losses.writer_loss(named, frames, real.writer[hand], real.distortion[hand]),
            "texture": recipe.texture * (texture + losses.ink_distance(fake[:words], real.ink) / 4),
            "shape": recipe.shape * (shape[0] + shape[1]) / 2,
            "pixels": recipe.pixels * losses.pixel_distance(fake[:words], real.ink, copied),
            "overshoot": recipe.overshoot * losses.overshoot(drawn),
            "width": recipe.width * off / 2,
            "lookup": recipe.lookup * torch.stack([losses.lookup_loss(a, same) for a in attention[1:]]).mean(),
            **{name: recipe.probe * loss for name, loss in probed.items()},
        }

    def _named(self, real: Words, width: int) -> Tensor:
        """(word, width): how each word was distorted, and the classifier's template of its writer.

        The style memory holds only what the encoder has noticed, so it cannot show the discriminator what was missed.
        """
        template = F.normalize(self.frozen[1].head.weight[DISTORTIONS + real.writer], dim=1)
        told = torch.cat([3 * real.distortion.repeat(1, 4), 10 * template], 1)
        return F.pad(told, (0, width - told.shape[1]))


def _clamped(ink: Tensor) -> Tensor:
    """Ink as a user will see it, with gradients that still reach a pixel outside [0, 1]."""
    return ink + (ink.clamp(0, 1) - ink).detach()


def _symbol_at(text: Tensor, widths: Tensor, cols: int) -> Tensor:
    """The symbol under each column of 8 px, (word, cols / 8)."""
    centres = torch.arange(4.0, cols, 8, device=text.device).expand(len(text), -1).contiguous()
    return text.gather(1, torch.searchsorted(widths.cumsum(1), centres).clamp(max=text.shape[1] - 1))
