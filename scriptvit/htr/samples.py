"""A path -> the lines in it that a reader can learn from, and the means to tell whether a line was met before."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from scriptvit.alphabet import Symbols
from scriptvit.errors import InputError
from scriptvit.htr.crop import Crop
from scriptvit.htr.direction import main_direction
from scriptvit.htr.ink import HEIGHT, to_ink
from scriptvit.htr.layouts import Line
from scriptvit.htr.model import ReaderConfig
from scriptvit.htr.overlap import SAME_LINE, box_of, overlaps
from scriptvit.htr.pages import lines_in
from scriptvit.htr.symbols import parse
from scriptvit.intake.decode import upright
from scriptvit.intake.pdf import count_pages, page_of
from scriptvit.intake.word import rescale

CROWDED = 12  # symbols for each height of an image's width; more than one line holds, so the ink is looked at


@dataclass(frozen=True, eq=False)
class Sample:
    name: str
    ink: np.ndarray  # uint8 (row, col)
    symbols: Symbols
    file: Path | None = None  # for a line of ALTO or PAGE: that file,
    page: tuple[Path, int] | None = None  # its image and the page's number in that,
    box: np.ndarray | None = None  # and where it lies there

    def stretched(self, stretch: float) -> "Sample":
        return replace(self, ink=rescale(self.ink, HEIGHT, max(1, round(self.ink.shape[1] * stretch))))


@dataclass
class Seen:
    """Two samples are one line if they have the same pixels, or lie in the same place on the same page."""

    by_pixels: dict[bytes, Sample] = field(default_factory=dict)
    by_page: dict[tuple[Path, int], list[Sample]] = field(default_factory=lambda: defaultdict(list))

    @classmethod
    def of(cls, samples: Iterable[Sample]) -> "Seen":
        seen = cls()
        for sample in samples:
            seen.add(sample)
        return seen

    def add(self, sample: Sample) -> None:
        self.by_pixels.setdefault(_digest(sample), sample)
        if sample.page:
            self.by_page[sample.page].append(sample)

    def __contains__(self, sample: Sample) -> bool:
        return _digest(sample) in self.by_pixels or self.in_same_place(sample) is not None

    def in_same_place(self, sample: Sample) -> Sample | None:
        """The line that another file marks there. Within one file, outlines may overlap and still be two lines."""
        if sample.page is None or sample.box is None:
            return None
        others = [other for other in self.by_page[sample.page] if other.file != sample.file]
        shares = overlaps(sample.box, [other.box for other in others if other.box is not None])
        return next((other for other, share in zip(others, shares) if share > SAME_LINE), None)


def _digest(sample: Sample) -> bytes:
    return hashlib.sha256(sample.ink.tobytes()).digest()


def transcribed(line: Line, trust_guesses: bool, whole: bool = False) -> list[Sample]:
    """The line with its text. An image of several lines is cut into them, unless it is to be taken `whole`."""
    if line.guessed and line.symbols and not trust_guesses:
        raise InputError(
            f"{line.source} has a reader's uncorrected guess: if a person checked it, give --trust-guesses."
        )
    if not line.symbols:
        but = f" but for {len(line.marked_pages)} of its pages" * bool(line.marked_pages)
        raise InputError(f"{line.source} has no transcription{but}.")
    crop, rows = line.crop(), [symbols for row in (line.text or "").splitlines() if (symbols := parse(row, line.named))]
    if line.image and not line.xml and not whole:
        crowded = len(line.symbols) * len(crop.grey) > CROWDED * crop.grey.shape[1]
        if len(rows) > 1 or crowded or count_pages(line.image, line.source) > 1:
            crops = list(
                _found_by_ink(line.image, line.marked_pages, ReaderConfig(direction=main_direction(line.symbols)))
            )
            if len(crops) == len(rows) > 1:
                return [_sample(f"Line {n + 1} of {line.source}", crops[n], row) for n, row in enumerate(rows)]
            if len(crops) > 1:
                raise InputError(f"{line.source} shows {len(crops)} lines, and its transcription has {len(rows)}.")
            crop = crops[0]
    return [_placed(_sample(line.source, crop, line.symbols), line)]


def untranscribed(line: Line, whole: bool = False) -> list[Sample]:
    if line.image and not line.xml and not whole:
        return [_sample(line.source, crop, ()) for crop in _found_by_ink(line.image, line.marked_pages, ReaderConfig())]
    return [_placed(_sample(line.source, line.crop(), ()), line)]


def _found_by_ink(image: Path, but_pages: frozenset[int], config: ReaderConfig) -> Iterator[Crop]:
    count = count_pages(image, str(image))
    for number in sorted(set(range(1, count + 1)) - but_pages):
        name = str(image) + f" page {number}" * (count > 1)
        yield from lines_in(upright(page_of(image, str(image), number), name)[0], name, config)[0]


def _sample(name: str, crop: Crop, symbols: Symbols) -> Sample:
    return Sample(name, to_ink(crop.grey, name), symbols)


def _placed(sample: Sample, line: Line) -> Sample:
    if not (line.xml and line.marked and line.image):
        return sample
    page, box = (line.image.resolve(), line.xml.page_number), box_of(line.marked.polygon, line.xml.markup.size)
    return replace(sample, file=line.xml.path, page=page, box=box)
