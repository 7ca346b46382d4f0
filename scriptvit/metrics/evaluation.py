"""Score a generator, or a folder that another one wrote. `docs/evaluation.md` gives the protocol."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from scriptvit.checkpoint import Checkpoint
from scriptvit.data.corpus import Corpus, load_corpus
from scriptvit.devices import choose_device
from scriptvit.errors import InputError
from scriptvit.intake.sources import MOST_SHOWN, REFERENCES
from scriptvit.metrics import scores
from scriptvit.metrics.backbones import Backbones
from scriptvit.metrics.intervals import Estimate, bootstrap, ratio_of_sums
from scriptvit.metrics.samples import Sample, halves, imitate, writable
from scriptvit.metrics.traits import TRAITS
from scriptvit.progress import Reporter
from scriptvit.storage.files import PathLike, user_path
from scriptvit.storage.results import ResultFormat, digest
from scriptvit.weights import CHECKPOINT

FORMAT, GROUPS = ResultFormat("scriptvit-evaluation", 1), ("fid", "hwd", "cer", "style")
Metric = tuple[str, Estimate, Estimate]  # its name, its value, and what real words get


@dataclass(frozen=True)
class Evaluation:
    about: dict[str, Any]
    metrics: list[Metric]
    notes: list[str]

    def rows(self) -> list[list[str]]:
        cells = [[name, f"{value:.3f}", f"{floor:.3f}"] for name, value, floor in self.metrics]
        return [["metric", "generated [95% interval]", "real words (the floor)"], *cells]

    def save(self, path: PathLike) -> None:
        metrics = {name: asdict(value) | {"floor": asdict(floor)} for name, value, floor in self.metrics}
        FORMAT.write(path, self.about | {"metrics": metrics, "notes": self.notes}, {})


@dataclass(frozen=True)
class Comparison:
    fake: Sample
    a: Sample
    b: Sample
    backbones: Backbones
    reporter: Reporter
    notes: list[str] = field(default_factory=list)

    def fid(self) -> Iterator[Metric]:
        backbone = self.backbones.for_fid()
        fake, a, b = (backbone(s.words, f"Inception on {name}", self.reporter) for name, s in self._samples())
        values, floors = scores.fid_and_kid(self.fake, fake, self.a, a), scores.fid_and_kid(self.b, b, self.a, a)
        yield from zip(map(backbone.label, ("FID", "KID x1000")), values, floors)

    def hwd(self) -> Iterator[Metric]:
        if writers := self._shared_writers(1, "HWD"):
            backbone = self.backbones.for_hwd()
            fake, a, b = (backbone(s.words, f"VGG on {name}", self.reporter) for name, s in self._samples())
            value, floor = scores.hwd(self.fake, fake, self.a, a, writers), scores.hwd(self.b, b, self.a, a, writers)
            yield backbone.label("HWD"), value, floor

    def cer(self) -> Iterator[Metric]:
        if min(len(scores.to_read(sample)) for sample in (self.fake, self.a)) < 2:
            self.notes.append("CER is left out: it needs transcribed words of 3 to 12 symbols in every set.")
            return
        backbone = self.backbones.for_cer()
        fake, a = (
            scores.edits(s, lambda words: backbone(words, "Reading", self.reporter)) for s in (self.fake, self.a)
        )
        yield backbone.label("CER"), bootstrap(ratio_of_sums, *fake), bootstrap(ratio_of_sums, *a)
        yield backbone.label("delta CER"), scores.cer_gap(fake, a), scores.cer_gap(a[:, ::2], a[:, 1::2])

    def style(self) -> Iterator[Metric]:
        if not (writers := self._shared_writers(3, "Style")):
            return
        fake, a, b = (scores.traits_by_writer(sample, writers) for _, sample in self._samples())
        for trait, *values in zip(TRAITS, fake, b, a):
            yield f"{trait} correlation", *(scores.correlation(value, values[2]) for value in values[:2])  # type: ignore
        yield "writer retrieval", *(scores.found_share(s, self.b, writers) for s in (self.fake, self.a))  # type: ignore

    def _samples(self) -> list[tuple[str, Sample]]:
        return [("generated words", self.fake), ("half A", self.a), ("half B", self.b)]

    def _shared_writers(self, fewest: int, metric: str) -> list[str]:
        sets = [set(sample.by_writer) for _, sample in self._samples()]
        shared, lacking = sorted(set.intersection(*sets)), sorted(set.union(*sets) - set.intersection(*sets))
        if lacking:
            self.notes.append(f"{metric} leaves out writers that a set of words lacks: {', '.join(lacking)}.")
        if len(shared) < fewest:
            self.notes.append(f"{metric} is left out: it needs {fewest} or more writers in every set.")
        return shared if len(shared) >= fewest else []


def evaluate(
    data: Sequence[PathLike],
    checkpoint: PathLike | None = None,
    generated: PathLike | None = None,
    groups: Sequence[str] = GROUPS,
    backbones: Backbones | None = None,
    seed: int = 0,
    quiet: bool = True,
    references: int = REFERENCES,
) -> Evaluation:
    """Compare the words of a `checkpoint`, or those in the folder `generated`, with the real words in `data`."""
    if unknown := set(groups) - set(GROUPS):
        raise InputError(f"There is no metric {min(unknown)!r}: use {', '.join(GROUPS)}.")
    if not 1 <= references <= MOST_SHOWN:
        raise InputError(f"references is {references}: give 1 to {MOST_SHOWN}.")
    backbones = backbones or Backbones()
    generator = None if generated else Checkpoint.load(checkpoint).generator(choose_device(backbones.device))
    named = bool(generator and generator.alphabet.named)
    with Reporter(quiet) as reporter:
        corpus = load_corpus(data, named, track=reporter.track)
        (a, b), notes = halves(corpus, seed), _skipped(corpus)
        if generator:
            if lost := len(a) - len(a := writable(corpus, a, generator)):
                notes.append(f"{lost} words are left out: the model lacks a symbol, or the page has no other word.")
            pages = reporter.track(list(corpus.groups(corpus.pages).values()), "Writing")
            fake, path = (
                imitate(generator, corpus, a, references, seed, pages),
                user_path(checkpoint or CHECKPOINT),
            )
            scored: dict = {"checkpoint": path.name, "sha256": digest(path), "references": references}
        else:
            theirs = load_corpus([generated or ""], need_text=False, track=reporter.track)
            fake = Sample.of(theirs, np.random.default_rng(seed).permutation(len(theirs))[: len(a)])
            scored, notes = {"generated": Path(generated or "").resolve().name}, notes + _skipped(theirs)
        if len(fake.words) < 2:
            raise InputError("There are under 2 generated words to score: give more words that the model can write.")
        notes.insert(0, f"{len(fake.words):,} generated words against {len(a):,} real ones; the floor has as many.")
        comparison = Comparison(
            fake, Sample.of(corpus, a), Sample.of(corpus, b[: len(fake.words)]), backbones, reporter, notes
        )
        metrics = [metric for group in GROUPS if group in groups for metric in getattr(comparison, group)()]
    about = {"data": [Path(path).resolve().name for path in data], "seed": seed, "words": len(fake.words)}
    return Evaluation(scored | about, metrics, notes)


def _skipped(corpus: Corpus) -> list[str]:
    return [f"Skipped: {reason}" for reason in corpus.skipped]
