"""What a reader learns from: transcribed lines, charts of symbols, and lines with no transcription."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from scriptvit.errors import InputError
from scriptvit.htr.compose import Chart
from scriptvit.htr.direction import main_direction, visual_order
from scriptvit.htr.ink import HEIGHT, to_ink
from scriptvit.htr.layouts import Line
from scriptvit.htr.legacy import read_lines_as_before
from scriptvit.htr.lines import is_chart, read_lines
from scriptvit.htr.model import FRAME, MARGIN, ReaderConfig
from scriptvit.htr.samples import Sample, Seen, transcribed, untranscribed
from scriptvit.metrics.traits import body_rows
from scriptvit.progress import Reporter
from scriptvit.storage.files import PathLike, user_path

ROOM = (11, 18)  # the fewest and the most pixels that a usual symbol is given
ASIDE = 0.08  # the share of a source's lines that validate
MOST_ASIDE = 200  # lines
FEWEST_TO_SPLIT = 10  # a source with fewer lines keeps them all for training
COMPOSED_ASIDE = 60  # validation lines that are composed from a chart
COMPOSED_LENGTH = 14  # symbols
Source = list[Sample] | Chart


def fewest_frames(symbols: Sequence) -> int:
    """CTC needs a frame for each symbol, and one between two that are alike."""
    return len(symbols) + sum(a == b for a, b in pairwise(symbols))


def composed(chart: Chart, rng: np.random.Generator, stretch: float = 1.0, wild: float = 1.3) -> Sample:
    grey, symbols, _ = chart.compose(rng, COMPOSED_LENGTH, wild)
    return Sample("composed", to_ink(grey, "", stretch), symbols)


def _real_lines(sources: list[Source]) -> list[Sample]:
    return [line for source in sources if not isinstance(source, Chart) for line in source]


@dataclass
class Material:
    sources: list[Source] = field(default_factory=list)
    validation: list[Sample] = field(default_factory=list)
    unlabelled: list[Sample] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    composed_validation: bool = False  # whether validation lines were composed from a chart, which flatters a reader
    direction: str = ""  # the script's; every sample's symbols are in the order in which they lie on the page

    @classmethod
    def read(
        cls,
        data: Sequence[PathLike],
        val: Sequence[PathLike],
        unlabelled: Sequence[PathLike],
        named: bool,
        seed: int,
        reporter: Reporter,
        trust_guesses: bool = False,
        legacy: bool = False,
    ) -> "Material":
        """Without `val`, some lines of each source, or some examples of each symbol, are kept aside.

        `legacy` reads the files as version 0.2 did, for a run that it began.
        """
        self, rng = cls(), np.random.default_rng(seed)

        def read(path: PathLike, labelled: bool = True, validating: bool = False) -> list[Sample]:
            def samples(line: Line) -> list[Sample]:
                if line.held_out and not (validating or legacy):
                    raise InputError(f"{line.source} is marked as test or validation data, so it is not trained on.")
                return transcribed(line, trust_guesses or legacy, legacy) if labelled else untranscribed(line, legacy)

            return self._lines(user_path(path), named, labelled, reporter, samples, legacy)

        sources = [Chart.read(user_path(path), self.skipped) if is_chart(path) else read(path) for path in data]
        self.validation = [line for path in val for line in read(path, validating=True)]
        self.unlabelled = [line for path in unlabelled for line in read(path, False)]
        if not legacy:
            sources = self._each_line_once(sources)
            self._release_validation(sources)
        self._set_aside(sources, rng, legacy)
        if not legacy:
            self._keep_validation_apart()
            self._put_in_visual_order()
        return self

    def _lines(
        self,
        path: Path,
        named: bool,
        labelled: bool,
        reporter: Reporter,
        samples: Callable[[Line], list[Sample]],
        legacy: bool,
    ) -> list[Sample]:
        found, faults, left_out = list[Sample](), list[str](), list[str]()
        lines = (
            read_lines_as_before(path, named, faults) if legacy else read_lines(path, named, faults, labelled, left_out)
        )
        for line in reporter.track(lines, f"Reading {path.name}"):
            try:
                found += samples(line)
            except InputError as error:
                (faults if line.text or not labelled else left_out).append(str(error))
        reasons = list(dict.fromkeys(faults + left_out))  # a missing page fails each of its lines alike
        if not found:
            reason = reasons[0] if reasons else "See docs/reading.md for the layouts."
            raise InputError(f"{path} holds no usable line. {reason}")
        self.skipped += reasons
        return found

    def _each_line_once(self, sources: list[Source]) -> list[Source]:
        """Two sources may be two transcriptions of the same pages."""
        seen = Seen()

        def is_new(line: Sample) -> bool:
            if twin := seen.in_same_place(line):
                self.skipped.append(f"{line.name} is the same line as {twin.name}, and counts once.")
            else:
                seen.add(line)
            return twin is None

        once = [source if isinstance(source, Chart) else list(filter(is_new, source)) for source in sources]
        return [source for source in once if source]

    def _release_validation(self, sources: list[Source]) -> None:
        """Validation lines are not trained on, unless that would leave nothing to train on."""
        if any(isinstance(source, Chart) for source in sources):
            return
        validated, lines = Seen.of(self.validation), _real_lines(sources)
        if all(line in validated for line in lines):
            self.skipped.append("Every training line is a validation line too, so those do not validate.")
            trained = Seen.of(lines)
            self.validation = [line for line in self.validation if line not in trained]

    def _set_aside(self, sources: list[Source], rng: np.random.Generator, legacy: bool) -> None:
        """Composed lines validate only where there are no real ones."""
        given = bool(self.validation)
        has_real = not legacy and any(not isinstance(s, Chart) and len(s) >= FEWEST_TO_SPLIT for s in sources)
        for source in sources:
            if isinstance(source, Chart):
                learn, aside = (source, None) if given or has_real else source.split(rng)
                self.sources.append(learn)
                self.validation += [composed(aside, rng, wild=0.3) for _ in range(COMPOSED_ASIDE)] if aside else []
                self.composed_validation |= aside is not None
                continue
            count = 0 if given or len(source) < FEWEST_TO_SPLIT else min(MOST_ASIDE, max(2, round(ASIDE * len(source))))
            order = rng.permutation(len(source))
            self.sources.append([source[n] for n in order[count:]])
            self.validation += [source[n] for n in order[:count]]

    def _keep_validation_apart(self) -> None:
        self._release_validation(self.sources)
        validated = Seen.of(self.validation)
        leaked = dict.fromkeys(line for line in _real_lines(self.sources) if line in validated)
        self.skipped += [f"{line.name} is among the validation lines, so it is not trained on." for line in leaked]
        apart = [s if isinstance(s, Chart) else [line for line in s if line not in leaked] for s in self.sources]
        self.sources = [source for source in apart if source]
        self.unlabelled = [line for line in self.unlabelled if line not in validated]

    def _put_in_visual_order(self) -> None:
        """Lines from a chart are composed from left to right, so they are in that order already."""
        texts = (s.examples if isinstance(s, Chart) else (x for line in s for x in line.symbols) for s in self.sources)
        self.direction = main_direction(chain.from_iterable(texts))

        def as_seen(line: Sample) -> Sample:
            return replace(line, symbols=tuple(line.symbols[n] for n in visual_order(line.symbols, self.direction)))

        self.sources = [source if isinstance(source, Chart) else [*map(as_seen, source)] for source in self.sources]
        self.validation = self.validation if self.composed_validation else [*map(as_seen, self.validation)]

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
        return ReaderConfig(architecture, stretch=stretch, body=tuple(body.round(3).tolist()), direction=self.direction)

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
