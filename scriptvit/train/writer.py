"""The phases in which the generator learns hands: first the style encoder alone, then all that draws codes.

No pixel is drawn, and no loss tells attention where to look.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scriptvit.devices import mixed_precision
from scriptvit.engine.loop import Losses
from scriptvit.model.flow_generator import FlowGenerator
from scriptvit.model.style import as_bias
from scriptvit.train.episodes import (
    GLYPHS,
    TOKENS,
    Encoded,
    Episodes,
    Shown,
    encode,
    fill_rows,
    make_episodes,
    token_features,
)
from scriptvit.train.examples import Examples
from scriptvit.train.losses import masked_mean
from scriptvit.train.networks import Probe
from scriptvit.train.phases import FlowPhase

WORDS_A_HAND = 40
ROWS_AN_EPISODE = (1, 2, 1, 3, 2, 1)  # in turn, so that the model meets few references and many
UNGUIDED = 0.1  # the share of words that the flow draws in nobody's hand, which guidance needs
ECHO = 0.15  # the chance that an episode shows one of the words that it asks for


def probe_losses(probe: Probe, memory: Tensor, shown: Shown, keep: Tensor) -> Losses:
    read = memory[keep]
    return {
        "probe_glyph": 0.15 * F.cross_entropy(probe.glyph(read).float(), shown.glyph[keep]),
        "probe_vector": F.mse_loss(probe.vector(read).float(), shown.vector[keep]),
    }


class Encoding(FlowPhase[Shown]):
    """The style encoder learns to say, for each patch, which glyph it lies in and what that glyph's code is."""

    name = "encoder"
    round_steps = 8

    def learners(self) -> list[nn.Module]:
        return [self.course.networks.generator.style_encoder, self.course.networks.probe]

    def make_round(self, rng: np.random.Generator) -> list[Shown]:
        rows = max(1, self.recipe.batch // 2)
        examples = [e for _ in range(rows * self.round_steps // 2 + 1) for e in self.course.examples.draw(rng, 7)]
        words = [
            word
            for start in range(0, len(examples), 64)
            for word in encode(examples[start : start + 64], self.course.networks)
        ]
        parts = ([words[n] for n in rng.permutation(len(words))[: 5 * rows]] for _ in range(self.round_steps))
        filled = ((part, fill_rows([len(word.under) for word in part], rows, TOKENS)) for part in parts)
        return [Shown.of([[part[n] for n in row] for row in own], self.device) for part, own in filled]

    def forward(self, step: int, chooser: np.random.Generator) -> Losses:
        shown, networks = self.batch(step), self.course.networks
        encoder = networks.generator.style_encoder
        memory = encoder(shown.lay_out(token_features(encoder, shown.words)), shown.places, shown.word)
        return probe_losses(networks.probe, memory, shown, shown.word >= 0)


class Writing(FlowPhase[Episodes]):
    """Flow matching on the codes. The style encoder's stem stays as it is, so each word passes through it once."""

    name = "writer"
    decay = 0.1
    round_steps = 36
    validate_every = 216

    def learners(self) -> list[nn.Module]:
        networks, generator = self.course.networks, self.course.networks.generator
        after_stem = [part for name, part in generator.style_encoder.named_children() if name != "stem"]
        return [
            *after_stem,
            generator.content_encoder,
            generator.fusion,
            generator.to_pen,
            generator.flow,
            networks.probe,
            networks.guess,
        ]

    def encoded_hand(self, examples: Examples, rng: np.random.Generator) -> dict[Encoded, Tensor]:
        words = encode(examples.draw(rng, WORDS_A_HAND), self.course.networks)
        return dict(zip(words, token_features(self.course.networks.generator.style_encoder, words)))

    def make_round(self, rng: np.random.Generator) -> list[Episodes]:
        count = int(self.round_steps * self.recipe.batch * GLYPHS / (5 * WORDS_A_HAND * self.recipe.reuse)) + 1
        hands = [self.encoded_hand(self.course.examples, rng) for _ in range(count)]
        rows = [
            min(self.recipe.batch, ROWS_AN_EPISODE[step % len(ROWS_AN_EPISODE)]) for step in range(self.round_steps)
        ]
        return [
            self.episodes([hands[n] for n in np.resize(rng.permutation(count), self.recipe.batch // own)], own, rng)
            for own in rows
        ]

    def episodes(
        self, hands: Sequence[dict[Encoded, Tensor]], rows: int, rng: np.random.Generator, echo: float = ECHO
    ) -> Episodes:
        pairs, features = [], {word: own for hand in hands for word, own in hand.items()}
        for words in map(list, hands):
            words = [words[n] for n in rng.permutation(len(words))]
            most = int(rng.integers(1, 4)) if rng.random() < 0.15 else 5 * rows + 2
            offered, wanted = words[: max(1, min(most, len(words) // 2))], words[::-1]
            if rng.random() < echo:
                wanted = [Encoded(**vars(offered[0])), *wanted]
            pairs.append((offered, wanted))
        return make_episodes(pairs, rows, features)

    def forward(self, step: int, chooser: np.random.Generator) -> Losses:
        return self.losses(self.course.networks.generator, self.batch(step))

    def losses(self, generator: FlowGenerator, batch: Episodes, learning: bool = True) -> Losses:
        shown, spelling, networks = batch.shown, batch.spelling, self.course.networks
        keep, real, features = shown.word >= 0, spelling.word >= 0, batch.features
        if learning:  # patches go missing, so that erased ink is nothing new later
            keep = keep & (
                torch.rand_like(keep, dtype=torch.float32) > 0.25 * torch.rand(len(keep), 1, device=self.device) ** 3
            )
            keep[:, 0] = shown.word[:, 0] >= 0
        memory = generator.style_encoder(features, shown.places, torch.where(keep, shown.word, -1))
        styles = memory.reshape(batch.count, -1, memory.shape[2]), as_bias(keep.view(batch.count, -1)).to(memory.dtype)
        fused = generator.fuse(spelling, *styles, GLYPHS)
        time, chance = (
            draw(len(real), GLYPHS + 1, device=self.device).gather(1, spelling.word + 1)
            for draw in (torch.randn, torch.rand)
        )
        time, noise = (1.2 * time - 0.4).sigmoid(), torch.randn_like(batch.vector)
        told = generator.flow.prepare(fused * (chance >= UNGUIDED * learning)[..., None], spelling)
        velocity = generator.flow(noise.lerp(batch.vector, time[..., None]), time, *told, spelling)
        wrong_pen = (generator.to_pen(fused).float() - batch.pen[:, None]).square().mean(2)
        probed = probe_losses(networks.probe, memory, shown, keep) if learning else {}
        return {
            "flow": masked_mean((velocity - (batch.vector - noise)).square().mean(2), real),
            "mean": masked_mean((networks.guess(fused).float() - batch.vector).square().mean(2), spelling.is_letter)
            / 2,
            "pen": 0.05 * masked_mean(wrong_pen, real * (0.02 + batch.sharp[:, None])),
        } | {name: 0.4 * loss for name, loss in probed.items()}

    @cached_property
    def held_out(self) -> list[Episodes]:
        if self.course.validation is None:
            return []
        rng = np.random.default_rng(0)
        hands = [
            self.encoded_hand(self.course.validation, rng)
            for _ in range(min(48, 4 * len(self.course.validation.hands)))
        ]
        return [self.episodes(hands[start::2], 2, rng, 0) for start in range(2)]

    def validate(self) -> dict[str, float]:
        scores = self.scores()
        self.course.networks.offer(scores.get("flow"))
        return scores

    def scores(self) -> dict[str, float]:
        """The running average's losses on the words that are held out, always with the same noise."""
        with mixed_precision(self.device, self.recipe.mixed_precision):
            torch.manual_seed(0)  # every step seeds itself, so this changes no training
            scored = [self.losses(self.course.networks.average, batch, False) for batch in self.held_out]
        return {
            name: float(np.mean([float(own[name]) for own in scored])) for name in ("flow", "mean", "pen") if scored
        }
