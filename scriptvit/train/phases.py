"""What one step learns in each phase. A phase's `forward` draws a batch and returns its weighted losses."""

from collections.abc import Callable, Iterable
from math import cos, pi

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scriptvit.model.stretch import stretch
from scriptvit.model.style import StyleEncoder, as_bias
from scriptvit.train import losses
from scriptvit.train.alignment import symbol_shares
from scriptvit.train.batches import Batches, References, Words
from scriptvit.train.critics import FRAME, MemoryProbe
from scriptvit.train.loop import Losses, Phase
from scriptvit.train.networks import Networks
from scriptvit.train.recipe import Recipe

ALIGNED_AT_ONCE = 128


def phases_for(recipe: Recipe, networks: Networks, batches: Batches) -> list[Phase]:
    if not recipe.staged:
        return [Joint(networks, batches, 1.0)]
    shares = recipe.critics_share, recipe.encoder_share, 1 - recipe.critics_share - recipe.encoder_share
    return [kind(networks, batches, share) for kind, share in zip((Critics, Encoder, Writing), shares) if share]


def _adam(parameters: Iterable[nn.Parameter], rate: float, betas: tuple, decay: float = 0) -> torch.optim.Optimizer:
    return torch.optim.AdamW(list(parameters), rate, (float(betas[0]), float(betas[1])), weight_decay=decay, fused=True)


def _remember(encoder: StyleEncoder, shown: References, words: int) -> tuple[Tensor, Tensor]:
    """-> each word's style memory (word, token, width), and which of its tokens count."""
    memory = encoder(shown.patches, shown.places, as_bias(shown.keep))
    return memory.reshape(words, -1, memory.shape[2]), shown.keep.reshape(words, -1)


def _pooled(memory: Tensor, keep: Tensor) -> Tensor:
    return (memory * keep[..., None]).sum(1) / keep.sum(1, keepdim=True)


def _probe_losses(probe: MemoryProbe, memory: Tensor, keep: Tensor, shown: References, real: Words) -> Losses:
    named = probe.writer(_pooled(memory, keep)).float()[:, None]
    wrong = F.cross_entropy(probe.symbols(memory).float().flatten(0, 1), shown.symbols.flatten(), reduction="none")
    return {
        "probe_writer": 0.5 * losses.writer_loss(named, torch.ones_like(keep[:, :1]), real.writer, real.distortion),
        "probe_symbol": losses.masked_mean(wrong, keep.flatten()),
    }


class GeneratorPhase(Phase):
    """Holds what every phase needs. Only what a phase assigns to itself is trained and shared between processes."""

    def __init__(self, networks: Networks, batches: Batches, share: float) -> None:
        super().__init__(share)
        self.batches, self.recipe, self.networks = batches, batches.recipe, lambda: networks

    def follow(self, step: int) -> None:
        """Move the average towards the generator; quickly at first, so that a short run is not all starting point."""
        average, generator = (list(net.parameters()) for net in (self.networks().average, self.networks().generator))
        with torch.no_grad():
            torch._foreach_lerp_(average, generator, 1 - min(self.recipe.ema, step / (step + 10)))  # type: ignore

    def align(self, go_on: Callable[[], bool]) -> None:
        """Find every word's symbols with the recogniser as it now is."""
        batches, recogniser = self.batches, self.networks().recogniser.frozen()
        for bucket in batches.buckets:
            for which in bucket.members.split(ALIGNED_AT_ONCE):
                if not go_on():
                    return
                text, logits = batches.texts[which, : bucket.length].long(), recogniser(batches.cut(which, bucket.cols))
                batches.shares[which, : bucket.length] = symbol_shares(logits[0], text, batches.widths[which])
        batches.aligned = True

    def judge_without_learning(self, *shown: object) -> list[Tensor]:
        """The discriminator's verdicts, with gradients for the image only."""
        discriminator = self.networks().discriminator.requires_grad_(False).eval()
        verdicts = discriminator(*shown)
        discriminator.requires_grad_(True).train()
        return verdicts


class Critics(GeneratorPhase):
    """The recogniser and the writer classifier learn from real words, at their natural width."""

    name = "critics"

    def begin(self, go_on: Callable[[], bool]) -> None:
        self.recogniser, self.classifier = self.networks().recogniser, self.networks().classifier
        self.optimisers = [_adam(self.parameters(), self.recipe.critic_rate, (0.9, 0.99), 0.05)]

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
        self.optimisers, self.clip = [_adam(self.parameters(), self.recipe.encoder_rate, (0.9, 0.99), 0.05)], 3.0

    def pace(self, step: int, progress: float) -> float:
        return min(1, (step + 10) / 100) * min(1, 0.2 + 2 * (1 - progress))

    def forward(self, step: int, chooser: np.random.Generator) -> Losses:
        real = self.batches.words(chooser, self.recipe.batch)
        shown = self.batches.references(real, 0)
        return _probe_losses(self.probe, *_remember(self.encoder, shown, len(real.ink)), shown, real)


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
        self.optimisers = [
            _adam([*self.generator.parameters(), *self.probe.parameters()], recipe.rate, recipe.betas, 0.01),
            _adam(self.discriminator.parameters(), 2 * recipe.rate, (0, recipe.betas[1])),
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
        memory, keep = _remember(generator.style_encoder, shown, words)
        probed = _probe_losses(self.probe, memory, keep, shown, real)
        # The first few styles are used again, for a text that nobody wrote.
        hand = torch.arange(words + int(recipe.unseen * words), device=memory.device) % words
        text = torch.cat([real.text, batches.misspelt(real.text[hand[words:]])])
        start = (24 * (2 * batches.rand(len(hand), 1) - 1)).clamp(min=0).long()
        queries = generator.content_encoder(text, start)
        fused, attention = generator.fusion(queries, memory[hand], as_bias(keep[hand]), need_weights=True)
        guessed = generator.widths(fused)
        too_wide = guessed.sum(1, keepdim=True) / real.widths[hand].sum(1, keepdim=True)
        widths = torch.cat([real.widths, (guessed / too_wide).detach()[words:]])
        fake = _clamped(stretch(_clamped(generator.draw(fused, widths)), widths, cols))

        (read, read_features), (named, hand_features) = (critic(fake) for critic in self.frozen)
        with torch.no_grad():
            (real_read, real_read_features), (_, real_hand_features) = (critic(real.ink) for critic in self.frozen)
        features, real_features = [read_features[2], hand_features[2]], [real_read_features[2], real_hand_features[2]]
        style, symbols = _pooled(memory, keep).detach(), _symbol_at(text, widths, cols)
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
            "width": recipe.width * off / 2,
            "lookup": recipe.lookup * torch.stack([losses.lookup_loss(a, same) for a in attention[1:]]).mean(),
            **{name: recipe.probe * loss for name, loss in probed.items()},
        }


def _clamped(ink: Tensor) -> Tensor:
    """Ink as a user will see it, with gradients that still reach a pixel outside [0, 1]."""
    return ink + (ink.clamp(0, 1) - ink).detach()


def _symbol_at(text: Tensor, widths: Tensor, cols: int) -> Tensor:
    """The symbol under each column of 8 px, (word, cols / 8)."""
    centres = torch.arange(4.0, cols, 8, device=text.device).expand(len(text), -1).contiguous()
    return text.gather(1, torch.searchsorted(widths.cumsum(1), centres).clamp(max=text.shape[1] - 1))


class Joint(GeneratorPhase):
    """The paper's training: the three critics by equation 8 at every step, and the generator by equation 7 at some."""

    name = "joint"
    partial = True

    def begin(self, go_on: Callable[[], bool]) -> None:
        networks = self.networks()
        self.generator, self.discriminator = networks.generator, networks.discriminator
        self.recogniser, self.classifier = networks.recogniser, networks.classifier
        self.optimisers = [_adam(self.parameters(), self.recipe.rate, self.recipe.betas)]

    def after_step(self, step: int) -> None:
        if step % self.recipe.generator_every == 0:
            self.follow(step)

    def forward(self, step: int, chooser: np.random.Generator) -> Losses:
        generator, real = self.generator, self.batches.words(chooser, self.recipe.batch)
        learning = step % self.recipe.generator_every == 0
        with torch.set_grad_enabled(learning):
            memory, keep = _remember(generator.style_encoder, self.batches.references(real, 0), len(real.ink))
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
