"""Fine-tuning on a few dozen words by one writer, judged on some of them that are kept aside."""

import copy
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from scriptvit.alphabet import Alphabet
from scriptvit.checkpoint import Checkpoint
from scriptvit.data.corpus import Corpus, load_corpus
from scriptvit.devices import choose_device
from scriptvit.engine.loop import Loop, Position
from scriptvit.engine.team import Team
from scriptvit.errors import Diverged, InputError
from scriptvit.intake import CANVAS_WIDTH
from scriptvit.intake.word import rescale
from scriptvit.metrics.reading import error_rate
from scriptvit.model.running import encode_words, write_words
from scriptvit.model.style import on_canvas
from scriptvit.progress import Reporter
from scriptvit.storage.files import PathLike, not_ours
from scriptvit.train import losses
from scriptvit.train.batches import Batches
from scriptvit.train.networks import Networks
from scriptvit.train.recipe import Recipe
from scriptvit.train.validation import read_words
from scriptvit.train.writing import Writing

MADE_BY = "scriptvit adapt"
STEPS, SECONDS, LOOK_EVERY = 300, 150, 25
FEWEST, ASIDE, MOST_ASIDE = 8, 0.2, 12
GAIN, HARDER = 0.01, 0.025  # the least gain that counts, and how far the recogniser's CER may rise
PANGRAMS = "The quick brown fox jumps over lazy dogs while Jack packs my box with five dozen liquor jugs"
PANGRAMS += " How vexingly daft zebras waltz when judge Morgan amazes some people with very exquisite opal jewels"
RECIPE = Recipe(
    steps=STEPS,
    batch=2,
    unseen=0.5,
    augment=False,
    echo=0.15,
    rate=2e-4,
    symbol_rate=4e-3,
    ema=0.95,
    adversarial=0.5,
    ctc=2.0,
    writer=0,
    texture=10,
    shape=20,
    pixels=20,
    lookup=0.2,
    probe=0,
)


@dataclass(frozen=True)
class Adapted:
    path: Path | None  # None if nothing was gained, and so nothing was written
    before: float  # how far the kept-aside words lay from the generated ones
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
    """Looks at the running average now and then, and remembers the best that is still legible."""

    def prepare(self, judge: Callable[[], tuple[float, float]], deadline: float, must_change: bool) -> None:
        self.judge, self.deadline = judge, deadline
        self.before, self.legible = judge()
        self.legible += HARDER * (4 if must_change else 1)  # new symbols are worth some legibility
        self.best: tuple[float, int, dict | None] = np.inf if must_change else (1 - GAIN) * self.before, 0, None

    def begin(self, go_on: Callable[[], bool]) -> None:
        self.networks().generator.style_encoder.requires_grad_(False)
        super().begin(go_on)

    def pace(self, step: int, progress: float) -> float:
        return min(1, (step + 1) / 15) * min(1, 0.1 + 2 * (1 - progress))

    def after_step(self, step: int) -> None:
        self.follow(step)
        self.finished = time.monotonic() > self.deadline
        if (step + 1) % LOOK_EVERY == 0 or step + 1 == self.recipe.steps or self.finished:
            distance, errors = self.judge()
            if distance < self.best[0] and errors <= self.legible:
                self.best = distance, step + 1, copy.deepcopy(self.networks().average.state_dict())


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
    deadline, out, start = (
        time.monotonic() + (np.inf if steps else SECONDS),
        Path(out).expanduser(),
        Checkpoint.load(checkpoint),
    )
    _check_free(out, checkpoint)
    if not {"recogniser", "classifier"} <= start.critics.keys() or not start.config.symbol_widths:
        raise InputError(f"{checkpoint} was not trained by a staged recipe: adapt a small or compact model.")
    with Reporter(quiet) as reporter:
        corpus = load_corpus(data, start.alphabet.named, track=reporter.track)
        reporter.skipped(corpus.skipped)
        if len(set(corpus.writers)) > len(data):
            raise InputError(f"The data has {len(set(corpus.writers))} writers: give one's words, or use train --init.")
        if len(corpus) < FEWEST:
            raise InputError(f"The data has {len(corpus)} transcribed words: give at least {FEWEST}, and better 30.")
        new = tuple(sorted(corpus.symbol_counts().keys() - set(start.alphabet.symbols)))
        alphabet, team = Alphabet((*start.alphabet.symbols, *new), start.alphabet.named), Team(choose_device(device))
        corpus = replace(corpus, pages=0 * corpus.pages, writers=np.full(len(corpus), "", object))
        learn, aside = _split(corpus, set(new), seed)
        torch.manual_seed(seed)
        networks = Networks(start.config, alphabet, start.critics["writers"], start.critics["channels"])
        networks.start_from(start, RECIPE)
        networks.average.load_state_dict(networks.generator.state_dict())
        networks.to(team.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        recipe = replace(RECIPE, steps=steps or STEPS)
        phase = Adapting(networks, Batches(learn, alphabet, start.config, recipe, team.device), 1.0)
        phase.name = "Adapting"
        phase.prepare(_judge(networks, learn, aside, start.alphabet), deadline, bool(new))
        try:
            Loop([phase], team, seed, recipe.steps, 0, True, Position(), lambda _: None, reporter.show).run()
        except Diverged:
            reporter.say("Training diverged; the best state before that is used.")
    distance, step, weights = phase.best
    if weights is None:
        return Adapted(None, phase.before, phase.before, 0, len(aside), new)
    networks.average.load_state_dict(weights)
    origin = {"made_by": MADE_BY, "seed": seed, "words": len(learn), "steps": step, "init": start.origin}
    _check_free(out, checkpoint)
    networks.checkpoint(origin, start.terms).save(out)
    return Adapted(out, phase.before, distance, step, len(aside), new)


def _check_free(out: Path, checkpoint: PathLike | None) -> None:
    if not out.exists():
        return
    if checkpoint and out.samefile(Path(checkpoint).expanduser()):
        raise InputError(f"This would replace {checkpoint}, which it starts from: choose another --out.")
    try:
        ours = Checkpoint.load(out).origin.get("made_by") == MADE_BY
    except InputError:
        ours = False
    if not ours:
        raise not_ours(out)


def _split(corpus: Corpus, new: set[str], seed: int) -> tuple[Corpus, Corpus]:
    """Words with a new symbol, and then the shortest, are the last to be kept aside."""
    order = np.random.default_rng(seed).permutation(len(corpus)).tolist()
    order.sort(key=lambda word: (not new.isdisjoint(corpus.texts[word]), len(corpus.texts[word]) < 3))
    count = min(MOST_ASIDE, max(2, round(ASIDE * len(corpus))))
    return corpus.subset(np.array(order[count:])), corpus.subset(np.array(order[:count]))


def _judge(networks: Networks, learn: Corpus, aside: Corpus, known: Alphabet) -> Callable[[], tuple[float, float]]:
    """-> a function that gives the average's distance to the words kept aside, and its CER on other words."""
    generator, critics = networks.average, (networks.recogniser.frozen(), networks.classifier.frozen())
    shown = [learn.pixels(word)[:, :CANVAS_WIDTH] for word in np.argsort(-learn.widths, kind="stable")[:5]]
    texts = [tuple(word) for word in PANGRAMS.split()] + aside.texts.tolist()
    texts = [text for text in texts if set(text) <= set(known.symbols)]

    def features(word: np.ndarray, cols: int) -> list[torch.Tensor]:
        ink = on_canvas([rescale(word, len(word), cols)], (len(word), cols + 8)).to(generator.device)
        return [feature for critic in critics for feature in critic(ink)[1][:3]]

    real = [features(aside.pixels(word), int(aside.widths[word])) for word in range(len(aside))]

    @torch.no_grad()
    def judge() -> tuple[float, float]:
        style, distances = encode_words(generator, shown), []
        for word, cols, own in zip(write_words(generator, style, aside.texts.tolist()), aside.widths.tolist(), real):
            fake = features(word, cols)
            shape = sum(losses.shape_distance(fake[n], own[n], torch.ones_like(own[n][:, 0, 0])) for n in (2, 5)) / 2
            distances.append(float(shape + losses.texture_distance(fake, own) + abs(np.log(word.shape[1] / cols)) / 4))
        truth = [[known.index[symbol] for symbol in text] for text in texts]
        errors = error_rate(truth, read_words(critics[0], write_words(generator, style, texts))) if texts else 0.0
        return float(np.mean(distances)), errors

    return judge
