"""Reading, for users."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched

import numpy as np
from PIL import Image

from scriptvit.data.provenance import DETAILS
from scriptvit.data.xmlfile import XmlFile
from scriptvit.devices import choose_device
from scriptvit.errors import InputError
from scriptvit.htr.checkpoint import ReaderCheckpoint
from scriptvit.htr.crop import Crop
from scriptvit.htr.decoding import Decoded, decode
from scriptvit.htr.direction import logical_order
from scriptvit.htr.ink import HEIGHT, to_ink
from scriptvit.htr.layouts import Line
from scriptvit.htr.lines import read_lines
from scriptvit.htr.model import Reader
from scriptvit.htr.pages import KINDS, lines_in
from scriptvit.htr.transcript import ReadLine, Transcript
from scriptvit.htr.vote import Symbol, vote
from scriptvit.intake.decode import ImageSource, upright
from scriptvit.intake.pdf import count_pages, page_of
from scriptvit.metrics.traits import body_rows
from scriptvit.progress import Reporter
from scriptvit.storage.files import PathLike, user_path

AT_ONCE = 256  # lines whose pixels are held in memory together
RUNNERS_UP = 3
LINES_ASKED = 4  # which way up a page is
BASELINE_STEP = 4  # line heights between the points of a baseline
Unread = tuple[ReadLine, Crop]  # a line that has no symbols yet, with its pixels


def symbols_of(reader: Reader, read: Decoded, crop: Crop) -> list[Symbol]:
    """From left to right."""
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


def sureness(reader: Reader, crops: list[Crop]) -> float:
    """The reader's mean confidence in the symbols of the longest few lines."""
    longest = sorted(crops, key=lambda crop: -crop.grey.shape[1])[:LINES_ASKED]
    read = decode(reader, [to_ink(crop.grey, "A line", reader.config.stretch) for crop in longest])
    confidences = np.concatenate([line.confidence for line in read])
    return float(confidences.mean()) if len(confidences) else 0.0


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
        lines, problems, left_out = list[ReadLine](), list[str](), list[str]()
        with Reporter(quiet) as reporter:
            crops = self._crops([sources] if single else sources, kind, problems, left_out)  # type: ignore[list-item, arg-type]
            for some in batched(reporter.track(crops, "Reading"), AT_ONCE):
                lines += self._read(some, problems)
            problems += left_out
            if not lines:
                raise InputError(f"No line could be read. {problems[0] if problems else 'Give images, ALTO or PAGE.'}")
            reporter.skipped(problems)
        if twice := [name for name, count in Counter(line.id for line in lines).items() if count > 1]:
            raise InputError(f"Two lines are called {twice[0]}: rename one file, or transcribe them apart.")
        return Transcript(lines, problems)

    def _crops(
        self, sources: Iterable[ImageSource], kind: str, problems: list[str], left_out: list[str]
    ) -> Iterator[Unread]:
        for number, source in enumerate(_without_companions(sources)):
            if not isinstance(source, str | os.PathLike):
                name = f"image {number}"
                yield from self._lines_of(source, Line(name, name, partial(Crop.whole, source, name)), kind, problems)
                continue
            for line in read_lines(source, False, problems, False, left_out):
                if line.image and not line.xml:
                    yield from self._lines_of(line.image, line, kind, problems)
                    continue
                try:
                    crop, number = line.crop(), line.xml.page_number if line.xml else 1
                    yield _unread(line, crop, line.page or line.id, number)
                except InputError as error:
                    problems += [str(error)] * (str(error) not in problems[-1:])  # a missing page fails each line alike

    def _lines_of(self, source: ImageSource, line: Line, kind: str, problems: list[str]) -> Iterator[Unread]:
        """A page that is blank or broken is named, and the pages after it are still read."""
        try:
            count = count_pages(source, line.source)
        except InputError as error:
            problems.append(str(error))
            return
        for number in sorted(set(range(1, count + 1)) - line.marked_pages):
            which = f" page {number}" * (count > 1)
            name, page = line.source + which, line.id + which.replace(" ", "_")
            try:
                image = upright(page_of(source, line.source, number), name)[0]
                crops, whole = lines_in(image, name, self.readers[0].config, kind, partial(sureness, self.readers[0]))
            except InputError as error:
                problems.append(str(error))
                continue
            for place, crop in enumerate(crops, 1):
                yield _unread(replace(line, id=page if whole else f"{page}_{place:03}"), crop, page, number)

    def _read(self, crops: Sequence[Unread], problems: list[str]) -> list[ReadLine]:
        usable, inks, stretches = [], [], {reader.config.stretch for reader in self.readers}
        for line, crop in crops:
            try:
                inks.append({stretch: to_ink(crop.grey, line.id, stretch) for stretch in stretches})
                usable.append((line, crop))
            except InputError as error:
                problems.append(str(error))
        decoded = [decode(reader, [own[reader.config.stretch] for own in inks]) for reader in self.readers]
        named, lines = any(reader.alphabet.named for reader in self.readers), []
        direction = next(filter(None, (reader.config.direction for reader in self.readers)), "")
        for (line, crop), ink, *read in zip(usable, inks, *decoded):
            seen = vote([symbols_of(reader, d, crop) for reader, d in zip(self.readers, read)])
            symbols = [seen[n] for n in logical_order([symbol.name for symbol in seen], direction)]
            lines.append(replace(line, symbols=symbols, named=named, baseline=_baseline(crop, ink[max(stretches)])))
        return lines


def _unread(line: Line, crop: Crop, page: str, number: int) -> Unread:
    outline = crop.polygon
    return ReadLine(
        line.id, [], False, outline, outline, crop.size, page, number, line.image, line.xml, line.marked
    ), crop


def _baseline(crop: Crop, ink: np.ndarray) -> np.ndarray:
    """The foot of the letters' bodies, as (col, row) points in the user's image."""
    rows, cols = crop.grey.shape
    row = min(body_rows(ink / np.float32(255))[1] * rows / HEIGHT, rows - 1)
    across = np.linspace(0, cols - 1, 2 + cols // (BASELINE_STEP * rows))
    return crop.place(np.stack([across, np.full_like(across, row)], 1)).clip(0, np.subtract(crop.size, 1))


def _without_companions(sources: Iterable[ImageSource]) -> Iterable[ImageSource]:
    """A shell's `pages/*` names each page twice, by its XML file and by its image, and names our records too."""
    if not isinstance(sources, Sequence):
        return sources
    paths = [user_path(source) if isinstance(source, str | os.PathLike) else None for source in sources]
    images = {path.resolve() for path in paths if path}
    covered = {path for path in images if path.name.endswith(DETAILS)}
    for path in paths:
        with suppress(InputError):  # it is named when it is read
            xml = XmlFile.read(path) if path and path.suffix.lower() == ".xml" and len(paths) > 1 else None
            if xml and xml.image and xml.markup.lines and count_pages(xml.image, "") == 1:
                covered.add(xml.image.resolve())
    return [source for source, path in zip(sources, paths) if not (path and path.resolve() in covered)]


def load(*checkpoints: PathLike, device: str | None = None) -> Transcriber:
    """Load readers, by checkpoint or by run folder, onto a device, by default the fastest."""
    if not checkpoints:
        raise InputError("No reader is bundled: give a checkpoint that `scriptvit htr train` wrote.")
    return Transcriber([ReaderCheckpoint.load(path).reader(choose_device(device)) for path in checkpoints])
