"""What a reader made of a user's lines."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from scriptvit.alphabet import Symbols
from scriptvit.data.markup import MarkedLine
from scriptvit.data.xmlfile import XmlFile
from scriptvit.htr.symbols import spell
from scriptvit.htr.vote import Symbol


@dataclass(frozen=True, eq=False)
class ReadLine:
    id: str
    symbols: list[Symbol]  # in the order of writing, which for some scripts is from right to left
    named: bool
    polygon: np.ndarray  # (corner, 2) as (col, row) in the user's image
    baseline: np.ndarray  # (point, 2), likewise
    size: tuple[int, ...]  # (cols, rows) of that image
    page: str  # what its page, or the image that it is, is called
    page_number: int = 1  # in a PDF or a TIFF
    image: Path | None = None
    xml: XmlFile | None = None
    marked: MarkedLine | None = None  # the line as `xml` has it

    @property
    def names(self) -> Symbols:
        return tuple(symbol.name for symbol in self.symbols)

    @property
    def text(self) -> str:
        return spell(self.names, self.named)

    @property
    def typed(self) -> str:
        """The text that a person gave the line in its ALTO or PAGE file, if any."""
        return self.marked.text if self.xml and self.marked and self.xml.is_typed(self.marked) else ""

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

    def pages(self) -> list[list[ReadLine]]:
        """The lines of each page."""
        pages: dict[tuple, list[ReadLine]] = {}
        for line in self.lines:
            pages.setdefault((line.page, line.xml, line.image), []).append(line)
        return list(pages.values())
