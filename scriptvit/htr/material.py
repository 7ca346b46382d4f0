"""What a reader learns from: transcribed lines, charts of symbols, and lines with no transcription."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np

from scriptvit.alphabet import Symbols
from scriptvit.errors import InputError
from scriptvit.htr.compose import Chart
from scriptvit.htr.ink import HEIGHT, to_ink
from scriptvit.htr.lines import is_chart, read_lines
from scriptvit.htr.model import FRAME, MARGIN, ReaderConfig
from scriptvit.intake.word import rescale
from scriptvit.metrics.traits import body_rows
from scriptvit.progress import Reporter
from scriptvit.storage.files import PathLike

ROOM = (11, 18)  # the fewest and the most pixels that a usual symbol is given
ASIDE, MOST_ASIDE, COMPOSED_ASIDE, COMPOSED_LENGTH = 0.08, 200, 60, 14


@dataclass(frozen=True, eq=False)
class Sample:
    name: str
    ink: np.ndarray  # uint8 (row, col)
    symbols: Symbols

    def stretched(self, stretch: float) -> "Sample":
        return Sample(self.name, rescale(self.ink, HEIGHT, max(1, round(self.ink.shape[1] * stretch))), self.symbols)


def fewest_frames(symbols: Sequence) -> int:
    """CTC needs a frame for each symbol, and one between two that are alike."""
    return len(symbols) + sum(a == b for a, b in pairwise(symbols))


def composed(chart: Chart, rng: np.random.Generator, stretch: float = 1.0, wild: float = 1.3) -> Sample:
    grey, symbols, _ = chart.compose(rng, COMPOSED_LENGTH, wild)
    return Sample("composed", to_ink(grey, "", stretch), symbols)


@dataclass
class Material:
    sources: list[list[Sample] | Chart] = field(default_factory=list)
    validation: list[Sample] = field(default_factory=list)
    unlabelled: list[Sample] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    @classmethod
    def read(
        cls,
        data: Sequence[PathLike],
        val: Sequence[PathLike],
        unlabelled: Sequence[PathLike],
        named: bool,
        seed: int,
        reporter: Reporter,
    ) -> "Material":
        """Without `val`, some lines of each source, or some examples of each symbol, are kept aside."""
        self, rng = cls(), np.random.default_rng(seed)
        for path in data:
            if is_chart(path):
                chart = Chart.read(Path(path).expanduser(), self.skipped)
                learn, aside = (chart, None) if val else chart.split(rng)
                self.sources.append(learn)
                self.validation += [composed(aside, rng, wild=0.3) for _ in range(COMPOSED_ASIDE)] if aside else []
                continue
            lines = self._lines(path, named, True, reporter)
            count = 0 if val or len(lines) < 10 else min(MOST_ASIDE, max(2, round(ASIDE * len(lines))))
            order = rng.permutation(len(lines))
            self.sources.append([lines[n] for n in order[count:]])
            self.validation += [lines[n] for n in order[:count]]
        self.validation += [line for path in val for line in self._lines(path, named, True, reporter)]
        self.unlabelled = [line for path in unlabelled for line in self._lines(path, named, False, reporter)]
        return self

    def _lines(self, path: PathLike, named: bool, labelled: bool, reporter: Reporter) -> list[Sample]:
        found, before = [], len(self.skipped)
        for line in reporter.track(read_lines(path, named, self.skipped, labelled), f"Reading {Path(path).name}"):
            try:
                ink = to_ink(line.crop().grey, line.id)
                if labelled and not line.symbols:
                    raise InputError(f"{line.id} has no transcription.")
                found.append(Sample(line.id, ink, (line.symbols or ()) if labelled else ()))
            except InputError as error:
                self.skipped.append(str(error))
        if not found:
            reason = self.skipped[before] if len(self.skipped) > before else "See docs/reading.md for the layouts."
            raise InputError(f"{path} holds no usable line. {reason}")
        return found

    def symbols(self) -> set[str]:
        texts = (s.examples if isinstance(s, Chart) else {x for line in s for x in line.symbols} for s in self.sources)
        return set().union(*texts)

    def fit(self, architecture: str) -> ReaderConfig:
        """Choose the stretch that the densest source needs and apply it. Lines that stay too narrow are skipped."""
        rng = np.random.default_rng(0)
        some = [[composed(s, rng) for _ in range(30)] if isinstance(s, Chart) else s[:300] for s in self.sources]
        room = min(np.median([line.ink.shape[1] / len(line.symbols) for line in lines]) for lines in some)
        stretch = round(float(np.clip(np.clip(room, *ROOM) / room, 0.3, 3)), 1)
        body = np.median([body_rows(line.ink / np.float32(255)) for lines in some for line in lines], 0) / HEIGHT
        for number, source in enumerate(self.sources):
            if not isinstance(source, Chart):
                lines = [line.stretched(stretch) for line in source]
                fits = [(line.ink.shape[1] + 2 * MARGIN) // FRAME >= fewest_frames(line.symbols) for line in lines]
                narrow = (line for line, fit in zip(lines, fits) if not fit)
                self.skipped += [f"{line.name} is too narrow for its {len(line.symbols)} symbols." for line in narrow]
                if not any(fits):
                    raise InputError(f"No line of a source can be used. {self.skipped[-1]}")
                self.sources[number] = sorted(
                    (line for line, fit in zip(lines, fits) if fit), key=lambda line: line.ink.shape[1]
                )
        self.validation, self.unlabelled = (
            [s.stretched(stretch) for s in own] for own in (self.validation, self.unlabelled)
        )
        return ReaderConfig(architecture, stretch=stretch, body=tuple(body.round(3).tolist()))

    def fingerprint(self) -> str:
        hashed = hashlib.sha256()
        for source in (*self.sources, self.validation, self.unlabelled):
            if isinstance(source, Chart):
                pairs = [(example.ink, (symbol,)) for symbol, own in source.examples.items() for example in own]
            else:
                pairs = [(line.ink, line.symbols) for line in source]  # type: ignore[misc]
            for ink, symbols in pairs:
                hashed.update(ink.tobytes() + repr(symbols).encode())
        return hashed.hexdigest()
