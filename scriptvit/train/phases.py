"""What the flow generator's phases share, and the first of them, in which the recogniser learns."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import nn

from scriptvit.data.corpus import Corpus
from scriptvit.engine.loop import Losses, Phase
from scriptvit.engine.optimisers import muon_and_adam, warm_then_decay
from scriptvit.engine.weights import update_ema
from scriptvit.errors import InputError
from scriptvit.model.recogniser import FRAME
from scriptvit.train import losses
from scriptvit.train.batches import Batches
from scriptvit.train.examples import Examples
from scriptvit.train.hands import cut_hands
from scriptvit.train.networks import FlowNetworks
from scriptvit.train.recipe import Recipe

CUTTING = 0.08  # the most of a budget in minutes that goes to cutting words into glyphs


@dataclass
class Course:
    """A run's networks and data. The words are cut once, by the recogniser as its own phase leaves it."""

    networks: FlowNetworks
    recipe: Recipe
    corpus: Corpus
    held_out: Corpus | None
    say: Callable[[str], None]
    known: int = 0  # how many of the symbols the recogniser has learned, if not all
    examples: Examples = field(init=False)
    validation: Examples | None = None
    _cut: bool = False

    def cut(self, go_on: Callable[[], bool]) -> None:
        if self._cut:
            return
        generator, recogniser = self.networks.generator, self.networks.recogniser.frozen()
        seconds = 0 if self.recipe.steps else max(60, CUTTING * 60 * self.recipe.minutes) * bool(self.recipe.minutes)
        hands, lost, left = cut_hands(self.corpus, generator.alphabet, recogniser, go_on, self.known, seconds)
        if not go_on():
            return
        if not hands:
            raise InputError("No word could be cut into its symbols: check that each text says what its image shows.")
        if lost:
            self.say(
                f"{lost:,} of {len(self.corpus):,} words could not be cut into their symbols, and teach only reading."
            )
        if left:
            self.say(
                f"This budget leaves no time to cut {left:,} of the words: to learn from all, give more, or --steps."
            )
        self.examples, self._cut = Examples(hands, generator.glyphs, self.recipe), True
        if self.held_out and (hands := cut_hands(self.held_out, generator.alphabet, recogniser, go_on, self.known)[0]):
            self.validation = Examples(hands, generator.glyphs, self.recipe, as_written=True)


class FlowPhase[Batch](Phase):
    """Only what a phase assigns to itself is trained and shared between processes."""

    decay = 0.02
    round_steps = 16

    def __init__(self, course: Course, share: float) -> None:
        super().__init__(share)
        self.course, self.recipe, self.clip = course, course.recipe, 1.0
        self._round: tuple[int, list[Batch]] = -1, []

    @property
    def device(self) -> torch.device:
        return self.course.networks.generator.device

    def begin(self, go_on: Callable[[], bool]) -> None:
        self.course.cut(go_on)
        self.train_only(self.learners())

    def learners(self) -> list[nn.Module]:
        raise NotImplementedError

    def train_only(self, modules: list[nn.Module]) -> None:
        self.course.networks.requires_grad_(False)
        self.trained = nn.ModuleList(modules).requires_grad_(True)
        self.optimisers = muon_and_adam(self.trained, self.recipe.rate, self.decay)

    def make_round(self, rng: np.random.Generator) -> list[Batch]:
        """One batch for each step of a round."""
        raise NotImplementedError

    def batch(self, step: int) -> Batch:
        """A round depends only on its number, so a rerun makes it again."""
        number, within = divmod(step, self.round_steps)
        if self._round[0] != number:
            with torch.no_grad():
                self._round = number, self.make_round(np.random.default_rng([*self.stream, number]))
        return self._round[1][within]

    def lr_factor(self, step: int, progress: float) -> float:
        return warm_then_decay(step, progress)

    def after_step(self, step: int) -> None:
        update_ema(self.course.networks.average, self.course.networks.generator, self.recipe.ema, step)

    def validate(self) -> dict[str, float]:
        self.course.networks.offer(None)
        return {}

    def end(self) -> None:
        """The next phase starts from this one's best, and is judged by its own scores."""
        networks = self.course.networks
        for generator in networks.generator, networks.average:
            generator.load_state_dict(networks.best.state_dict())
        networks.offer(None)
        self._round = -1, []


class Recognising(FlowPhase):
    """The recogniser learns to read, by CTC, so that it can say where each symbol of a word lies."""

    name = "recogniser"

    def begin(self, go_on: Callable[[], bool]) -> None:
        self.batches = Batches(
            self.course.corpus, self.course.networks.generator.alphabet, self.recipe, self.device, True
        )
        self.train_only([self.course.networks.recogniser])
        self.clip = 5.0

    def after_step(self, step: int) -> None:
        pass

    def forward(self, step: int, chooser: np.random.Generator) -> Losses:
        # Two buckets a step: with one, batch norm would see words of a single width and length.
        parts = [self.batches.words(chooser, self.recipe.batch, shake=True) for _ in range(2)]
        words = min(len(part.ink) for part in parts)
        read = self.course.networks.recogniser(torch.cat([part.ink[:words] for part in parts], 2))
        read = read.split([part.ink.shape[2] // FRAME for part in parts], 1)
        return {
            "ctc": torch.cat([losses.reading_loss(own, part.text[:words]) for own, part in zip(read, parts)]).mean()
        }
