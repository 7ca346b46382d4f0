"""Load a reader, explain lines."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from scriptvit.data.xmlfile import portable_name
from scriptvit.devices import choose_device
from scriptvit.errors import InputError
from scriptvit.htr.checkpoint import ReaderCheckpoint
from scriptvit.htr.crop import Crop
from scriptvit.htr.decoding import decode
from scriptvit.htr.ink import to_ink
from scriptvit.htr.model import MARGIN, as_batch
from scriptvit.htr.pages import lines_in
from scriptvit.htr.transcriber import sureness, symbols_of
from scriptvit.intake import Word
from scriptvit.intake.decode import ImageSource, upright
from scriptvit.intake.pdf import pages_of
from scriptvit.storage.files import PathLike, user_path
from scriptvit.storage.results import digest
from ssaa.lines.case import PATCH, LineCase
from ssaa.lines.explanation import LineExplanation
from ssaa.references import References
from ssaa.settings import LINE_METHODS, Settings

MOST_SYMBOLS = 400


class LineExplainer:
    """Explains a reader that `scriptvit htr train` made. `examples` has a picture of each symbol."""

    def __init__(self, checkpoint: ReaderCheckpoint, device: str | None, about: dict[str, Any]) -> None:
        self.reader, self.examples, self.about = checkpoint.reader(choose_device(device)), checkpoint.examples, about

    @classmethod
    def load(cls, checkpoint: PathLike, device: str | None = None) -> "LineExplainer":
        stored, path = ReaderCheckpoint.load(checkpoint), ReaderCheckpoint.file(checkpoint)
        return cls(stored, device, {"name": path.name, "sha256": digest(path)})

    def find_lines(self, image: ImageSource, name: str = "the image") -> list[np.ndarray]:
        """The lines that an image or a PDF shows, in reading order, as uint8 (row, col) to give to `explain`."""
        lines, problem = list[np.ndarray](), None
        source, name = _located(image, name)
        for page, which in pages_of(source, name):
            try:
                crops, _ = lines_in(
                    upright(page, name + which)[0],
                    name + which,
                    self.reader.config,
                    sureness=partial(sureness, self.reader),
                )
                lines += [crop.grey for crop in crops]
            except InputError as error:  # a scan may have blank pages
                problem = problem or error
        if not lines:
            raise problem or InputError(f"{name} has no pages: give another file.")
        return lines

    def explain(
        self, image: ImageSource, name: str = "the line", kind: str = "auto", **settings: Any
    ) -> LineExplanation:
        """Read one line. Each symbol's strokes and evidence are found when they are asked for.

        An image whose ink shows several lines is refused, unless `kind` is "line".
        """
        chosen = Settings(LINE_METHODS[0]).changed(**settings)
        if chosen.method not in LINE_METHODS or (chosen.layer, chosen.heads, chosen.target) != (-1, None, None):
            raise InputError(
                f"A reader has no layers, heads or targets, and its methods are {', '.join(LINE_METHODS)}."
            )
        if kind not in ("auto", "line"):
            raise InputError(f"The kind {kind!r} is unknown: give auto or line.")
        source, path = _located(image, name)
        lines = [source] if kind == "line" else self.find_lines(source, path)
        if len(lines) > 1:
            raise InputError(f"{path} shows {len(lines)} lines: crop it to one, or choose one in `ssaa dashboard`.")
        crop = Crop.whole(lines[0], path)
        (read,) = decode(self.reader, [ink := to_ink(crop.grey, path, self.reader.config.stretch)])
        if not 0 < len(read.outputs) <= MOST_SYMBOLS:
            raise InputError(f"{len(read.outputs)} symbols are read in {path}: give a line with 1 to {MOST_SYMBOLS}.")
        chosen.check(1, 1, len(read.outputs))
        batch, frames = as_batch([ink], self.reader.device)
        # The reader sees the line between margins, so the source gets the same ones.
        rim = round(MARGIN * crop.grey.shape[1] / ink.shape[1])
        source = np.pad(to_ink(crop.grey, path, height=len(crop.grey)), ((0, 0), (rim, rim)))
        word = Word(
            portable_name(Path(path).name), 255 - np.pad(ink, ((0, 0), (MARGIN, MARGIN))), 255 - source, 0, -rim
        )
        case = LineCase.of(self.reader, batch, frames, read, replace(chosen, symbols=None))
        references = References((word,), PATCH, case.inked.shape[1:], self.reader.alphabet.named)
        seen = symbols_of(self.reader, read, crop)
        return LineExplanation(tuple(seen[n] for n in case.order), chosen, self.about, references, case, crop.grey)


def _located(image: ImageSource, name: str) -> tuple[ImageSource, str]:
    """-> the image, and what messages call it."""
    return (user_path(image), os.fspath(image)) if isinstance(image, str | os.PathLike) else (image, name)
