"""Reading, for users."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from scriptvit.alphabet import Symbols
from scriptvit.devices import choose_device
from scriptvit.errors import InputError
from scriptvit.htr.checkpoint import ReaderCheckpoint
from scriptvit.htr.crop import Crop
from scriptvit.htr.decoding import Decoded, decode
from scriptvit.htr.ink import to_ink
from scriptvit.htr.lines import Line, read_lines
from scriptvit.htr.model import Reader
from scriptvit.htr.pages import page_lines
from scriptvit.htr.symbols import spell
from scriptvit.htr.vote import Symbol, vote
from scriptvit.intake.decode import ImageSource, upright
from scriptvit.intake.pdf import pages_of
from scriptvit.progress import Reporter
from scriptvit.storage.files import PathLike

KINDS, AT_ONCE, RUNNERS_UP = ("auto", "line", "page"), 256, 3
LINE_HEIGHT, LINE_SHAPE = 300, 4  # an image that is lower than the first, or so many times as wide as high, is a line


@dataclass(frozen=True, eq=False)
class ReadLine:
    id: str
    symbols: list[Symbol]
    named: bool
    polygon: np.ndarray  # (corner, 2) as (col, row) in the user's image
    size: tuple[int, ...]  # (cols, rows) of that image
    page: str  # what its page, or the image that it is, is called
    image: Path | None = None
    markup: Path | None = None
    number: int = 0  # its place in `markup`

    @property
    def names(self) -> Symbols:
        return tuple(symbol.name for symbol in self.symbols)

    @property
    def text(self) -> str:
        return spell(self.names, self.named)

    @property
    def confidence(self) -> float:
        return float(np.mean([symbol.confidence for symbol in self.symbols] or 0))

    @property
    def doubt(self) -> float:
        """How many errors the reader itself expects. A line in which nothing is read counts as ten."""
        return (1 - self.confidence) * (len(self.symbols) or 10)


@dataclass(frozen=True)
class Transcript:
    lines: list[ReadLine]
    problems: list[str] = field(default_factory=list)

    def to_check(self, count: int | None = None) -> list[ReadLine]:
        """The lines that most need a human first."""
        return sorted(self.lines, key=lambda line: -line.doubt)[:count]


def is_line(cols: int, rows: int) -> bool:
    return rows < LINE_HEIGHT or cols > LINE_SHAPE * rows


def symbols_of(reader: Reader, read: Decoded, crop: Crop) -> list[Symbol]:
    names, rows = ("", *reader.alphabet.symbols), len(crop.grey)
    if not len(read.outputs):
        return []
    ends = read.columns * crop.grey.shape[1] / read.cols
    corners = np.stack([np.repeat(ends, 2, 1), np.tile([0, rows], ends.shape)], 2)
    placed = np.reshape(crop.place(corners.reshape(-1, 2)), (-1, 4, 2))[..., ::-1].round().clip(0).astype(int)
    boxes, ranked = np.hstack([placed.min(1), placed.max(1)]).tolist(), np.argsort(-read.beliefs)[:, : RUNNERS_UP + 1]
    rivals = zip(ranked.tolist(), np.take_along_axis(read.beliefs, ranked, 1).astype(float).round(4).tolist())
    return [
        Symbol(names[own], sure, tuple(box), tuple((names[n], p) for n, p in zip(*others) if n != own)[:RUNNERS_UP])
        for own, sure, box, others in zip(read.outputs.tolist(), read.confidence.tolist(), boxes, rivals)
    ]


@dataclass(frozen=True)
class Transcriber:
    """One reader, or several that vote."""

    readers: Sequence[Reader]

    def transcribe(
        self, sources: ImageSource | Iterable[ImageSource], kind: str = "auto", quiet: bool = True
    ) -> Transcript:
        """Images of lines or pages, PDFs, ALTO or PAGE files, or folders. What cannot be read is in `problems`."""
        if kind not in KINDS:
            raise InputError(f"The kind {kind!r} is unknown: give {', '.join(KINDS)}.")
        single = isinstance(sources, str | os.PathLike | bytes | Image.Image | np.ndarray)
        lines, problems = list[ReadLine](), list[str]()
        with Reporter(quiet) as reporter:
            crops = reporter.track(self._crops([sources] if single else sources, kind, problems), "Reading")  # type: ignore
            while some := list(islice(crops, AT_ONCE)):
                lines += self._read(some, problems)
            if not lines:
                raise InputError(f"No line could be read. {problems[0] if problems else 'Give images, ALTO or PAGE.'}")
            reporter.skipped(problems)
        if twice := [name for name, count in Counter(line.id for line in lines).items() if count > 1]:
            raise InputError(f"Two lines are called {twice[0]}: rename one file, or transcribe them apart.")
        return Transcript(lines, problems)

    def _crops(
        self, sources: Iterable[ImageSource], kind: str, problems: list[str]
    ) -> Iterator[tuple[Line, str, Crop]]:
        for number, source in enumerate(sources):
            in_memory = not isinstance(source, str | os.PathLike)
            listed = [Line(f"image {number}", None)] if in_memory else read_lines(source, False, problems, False)  # type: ignore
            for line in listed:
                try:
                    if (image := source if in_memory else line.image) is None or line.markup:
                        yield line, line.markup.stem if line.markup else line.id, line.crop()
                    else:
                        yield from self._lines_of(image, line, kind)
                except InputError as error:
                    problems.append(str(error))

    def _lines_of(self, source: ImageSource, line: Line, kind: str) -> Iterator[tuple[Line, str, Crop]]:
        for part, which in pages_of(source, name := str(line.image or line.id)):
            image, page = upright(part, name + which)[0], line.id + which.replace(" ", "_")
            if kind == "line" or (kind == "auto" and (line.symbols or is_line(*image.size))):
                yield replace(line, id=page), page, Crop.whole(image, name)
                continue
            for number, crop in enumerate(page_lines(image, name + which, self.readers[0].config.body), 1):
                yield replace(line, id=f"{page}_{number:03}"), page, crop

    def _read(self, crops: list[tuple[Line, str, Crop]], problems: list[str]) -> list[ReadLine]:
        usable, inks, stretches = [], [], {reader.config.stretch for reader in self.readers}
        for line, page, crop in crops:
            try:
                inks.append({stretch: to_ink(crop.grey, line.id, stretch) for stretch in stretches})
                usable.append((line, page, crop))
            except InputError as error:
                problems.append(str(error))
        decoded = [decode(reader, [own[reader.config.stretch] for own in inks]) for reader in self.readers]
        named, lines = any(reader.alphabet.named for reader in self.readers), []
        for (line, page, crop), *read in zip(usable, *decoded):
            symbols = vote([symbols_of(reader, d, crop) for reader, d in zip(self.readers, read)])
            lines.append(
                ReadLine(line.id, symbols, named, crop.polygon, crop.size, page, line.image, line.markup, line.number)
            )
        return lines


def load(*checkpoints: PathLike, device: str | None = None) -> Transcriber:
    """Load readers, by checkpoint or by run folder, onto a device, by default the fastest."""
    if not checkpoints:
        raise InputError("No reader is bundled: give a checkpoint that `scriptvit htr train` wrote.")
    return Transcriber([ReaderCheckpoint.load(path).reader(choose_device(device)) for path in checkpoints])
