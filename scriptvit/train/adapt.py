"""Fine-tuning on a few dozen words by one writer, judged on some of them that are kept aside."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from scriptvit.alphabet import SPACE, Alphabet
from scriptvit.checkpoint import Checkpoint
from scriptvit.data.corpus import load_corpus
from scriptvit.data.rows import read_rows
from scriptvit.devices import choose_device
from scriptvit.engine.loop import Budget, Loop, Position
from scriptvit.engine.team import Team
from scriptvit.errors import Diverged, InputError
from scriptvit.intake.word import HEIGHT, to_height
from scriptvit.metrics.reading import error_rate
from scriptvit.model.config import FlowConfig
from scriptvit.model.glyphs import GlyphSet
from scriptvit.model.recogniser import read_words
from scriptvit.model.running import encode_references, write_words
from scriptvit.progress import Reporter
from scriptvit.storage.files import PathLike, check_writable, not_ours, user_path
from scriptvit.train.episodes import make_episodes
from scriptvit.train.examples import Examples
from scriptvit.train.networks import FlowNetworks
from scriptvit.train.phases import Course
from scriptvit.train.recipe import Recipe
from scriptvit.train.writer import Writing

MADE_BY = "scriptvit adapt"
STEPS = 120
FEWEST, ASIDE, MOST_ASIDE = 8, 0.2, 12
GAIN = 0.005  # the least share by which the loss on the words kept aside must fall
HARDER = 0.01  # how far the recogniser's CER on the pangrams may rise
PANGRAMS = "The quick brown fox jumps over lazy dogs while Jack packs my box with five dozen liquor jugs"
PANGRAMS += " How vexingly daft zebras waltz when judge Morgan amazes some people with very exquisite opal jewels"
RECIPE = Recipe(steps=STEPS, batch=4, rate=2e-4, ema=0.9, habits=0, sketches=0, reuse=8)


@dataclass(frozen=True)
class Adapted:
    path: Path | None  # None if nothing was gained, and so nothing was written
    before: float  # how far the kept-aside words lay from what the model expected
    after: float
    step: int
    aside: int
    new_symbols: tuple[str, ...]

    def __str__(self) -> str:
        if self.path is None:
            return f"Nothing was gained on the {self.aside} words kept aside, so no checkpoint was written."
        new = f" New symbols: {' '.join(self.new_symbols)}." if self.new_symbols else ""
        moved = f"The distance to the {self.aside} words kept aside went from {self.before:.3f} to {self.after:.3f}"
        return f"{moved}, at step {self.step}.{new} Wrote {self.path}"


class Adapting(Writing):
    """Keeps the state that best predicts the words kept aside, among those that still write legibly."""

    name = "Adapting"
    validate_every = round_steps = 20
    decay = 0.0

    def __init__(self, course: Course, aside: Examples, known: Alphabet, must_change: bool) -> None:
        """`must_change` is for new symbols, which the start cannot write at all."""
        super().__init__(course, 1.0)
        self.known, self.best_step, self._step = known, 0, 0
        self.must_change = must_change
        with torch.no_grad():
            rng = np.random.default_rng(0)
            written = Examples(course.examples.hands, course.examples.glyphs, course.recipe, as_written=True)
            shown, asked = self.encoded_hand(written, rng), self.encoded_hand(aside, rng)
            orders = [[[list(own)[n] for n in rng.permutation(len(own))] for own in (shown, asked)] for _ in range(12)]
            self.held_out = [make_episodes([(first, second) for first, second in orders], 2, shown)]
            self.before, self.legible = self.scores()["flow"], self._errors() + HARDER * (5 if self.must_change else 1)
        course.networks.offer(None if self.must_change else (1 - GAIN) * self.before)

    def learners(self) -> list[nn.Module]:
        generator = self.course.networks.generator
        return [
            generator.content_encoder,
            generator.fusion,
            generator.to_pen,
            generator.flow,
            self.course.networks.guess,
        ]

    def after_step(self, step: int) -> None:
        super().after_step(step)
        self._step = step + 1

    def validate(self) -> dict[str, float]:
        networks, distance = self.course.networks, self.scores()["flow"]
        first = self.must_change and not self.best_step
        if distance < networks.lowest and (first or self._errors() <= self.legible) and networks.offer(distance):
            self.best_step, self.after = self._step, distance
        return {}

    def _errors(self) -> float:
        """The recogniser's CER on pangrams or, in another script, on the data's own texts."""
        networks, corpus = self.course.networks, self.course.corpus
        texts = [tuple(word) for word in PANGRAMS.split()] + corpus.texts[:12].tolist()
        if not (texts := 3 * [text for text in texts if set(text) <= set(self.known.symbols)]):
            return 0.0
        longest = np.argsort(-corpus.widths, kind="stable")[:8]
        style = encode_references(networks.average, [piece for word in longest for piece in corpus.reference(word)])
        written = [
            to_height(word.pixels, HEIGHT) for word in write_words(networks.average, style, texts, range(len(texts)))
        ]
        truth = [[self.known.index[symbol] for symbol in text] for text in texts]
        return error_rate(truth, read_words(networks.recogniser.frozen(), written))


def adapt(
    data: Sequence[PathLike],
    out: PathLike,
    checkpoint: PathLike | None = None,
    steps: int | None = None,
    seed: int = 0,
    device: str | None = None,
    quiet: bool = True,
) -> Adapted:
    """Write the best checkpoint to `out`, or none if no step beat the one it started from."""
    out, start = user_path(out), Checkpoint.load(checkpoint)
    _check_free(out, checkpoint)
    check_writable(out)
    if not isinstance(start.config, FlowConfig):
        raise InputError(f"{checkpoint} is a model of the earlier design: adapt the bundled one, or use train --init.")
    with Reporter(quiet) as reporter:
        # Words that a table holds out stay out, unless they are all that was given: one test writer's, say.
        training = not all(row.held_out for path in data for row in read_rows(path))
        corpus = load_corpus(data, start.alphabet.named, track=reporter.track, training=training)
        reporter.skipped(corpus.skipped)
        if len(set(corpus.writers)) > len(data):
            raise InputError(f"The data has {len(set(corpus.writers))} writers: give one's words, or use train --init.")
        if len(corpus) < FEWEST:
            raise InputError(f"The data has {len(corpus)} transcribed words: give at least {FEWEST}, and better 30.")
        known = {*start.alphabet.symbols, SPACE if start.alphabet.named else " "}
        new, team = tuple(sorted(corpus.symbol_counts().keys() - known)), Team(choose_device(device))
        alphabet = Alphabet(
            tuple(dict.fromkeys((*start.alphabet.symbols, *sorted(corpus.symbol_counts())))), start.alphabet.named
        )
        torch.manual_seed(seed)
        networks = FlowNetworks(start.config, alphabet, start.critics["channels"])
        networks.start_from(start)
        networks.to(team.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        course = Course(
            networks, replace(RECIPE, steps=steps or STEPS), corpus, None, reporter.say, len(start.alphabet)
        )
        course.cut(lambda: True)
        course.examples, aside = _split(course, len(GlyphSet(start.alphabet)), seed)
        phase = Adapting(course, aside, start.alphabet, bool(new))
        try:
            Loop([phase], team, seed, Budget(course.recipe.steps), Position(), lambda _: None, reporter.show).run()
        except Diverged:
            reporter.say("Training diverged; the best state before that is used.")
    count = len(aside.hands[0].words)
    if not phase.best_step:
        return Adapted(None, phase.before, phase.before, 0, count, new)
    origin = {"made_by": MADE_BY, "seed": seed, "words": len(corpus) - count, "steps": phase.best_step}
    _check_free(out, checkpoint)
    networks.checkpoint(origin | {"init": start.origin}, start.terms).save(out)
    return Adapted(out, phase.before, phase.after, phase.best_step, count, new)


def _check_free(out: Path, checkpoint: PathLike | None) -> None:
    if not out.exists():
        return
    if checkpoint and out.samefile(user_path(checkpoint)):
        raise InputError(f"This would replace {checkpoint}, which it starts from: choose another --out.")
    try:
        ours = Checkpoint.load(out).origin.get("made_by") == MADE_BY
    except InputError:
        ours = False
    if not ours:
        raise not_ours(out)


def _split(course: Course, known_glyphs: int, seed: int) -> tuple[Examples, Examples]:
    """-> words to learn from, and words kept aside. Short ones, and those with a new glyph, go aside last."""
    hands, glyphs = course.examples.hands, course.examples.glyphs
    words = [word for hand in hands for word in hand.words]
    if len(words) < FEWEST // 2:
        raise InputError(f"Only {len(words)} words could be cut into their symbols: check the texts, or give more.")
    words = [words[n] for n in np.random.default_rng(seed).permutation(len(words))]
    words.sort(key=lambda word: (word.glyphs.max() >= known_glyphs, len(word.glyphs) < 3))
    count = min(MOST_ASIDE, max(2, round(ASIDE * len(words))))
    learn, aside = ([replace(hands[0], words=own)] for own in (words[count:], words[:count]))
    return Examples(learn, glyphs, course.recipe), Examples(aside, glyphs, course.recipe, as_written=True)
