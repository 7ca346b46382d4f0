"""The result of explaining one line."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from scriptvit.errors import InputError
from scriptvit.htr.corrections import save_correction
from scriptvit.htr.symbols import parse, spell
from scriptvit.htr.vote import Symbol
from scriptvit.storage.files import PathLike, user_path
from ssaa.evidence import Evidence, weigh
from ssaa.lines.case import LineCase
from ssaa.lines.methods import BY_NAME
from ssaa.references import References
from ssaa.settings import Settings
from ssaa.strokes import Stroke

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AROUND = 2  # the percentile is of so many symbols' worth of ink, not of the whole line's


@dataclass(frozen=True, eq=False)
class SymbolExplanation:
    """Which strokes one symbol was read from."""

    position: int
    symbol: Symbol
    settings: Settings
    references: References
    scores: np.ndarray  # float32 (1, row, col), on patches of 4 px; higher mattered more
    case: LineCase | None = None

    @cached_property
    def _found(self) -> list[Stroke]:
        return self.references.find(self.scores, self.settings)

    @cached_property
    def labels(self) -> np.ndarray:
        """On the line's cleaned source, the rank of the stroke that is there, or 0."""
        return self.references.labels(self._found)[0]

    @cached_property
    def strokes(self) -> pd.DataFrame:
        return self.references.table(self._found, (self.symbol.name,), self.scores[None])

    @cached_property
    def evidence(self) -> Evidence | None:
        """How far erasing the strokes lowers the symbol's probability, beside random ink."""
        return None if self.case is None else weigh(self.case, self.references, [self.labels])

    @property
    def verdict(self) -> str:
        if not (evidence := self.evidence) or not evidence.ink_share:
            return "No stroke stands out, so there is nothing to test."
        line = f"Erasing these strokes lowers its probability by {evidence.change:.2f}, and as much random ink by"
        return f"{line} {evidence.random_change:.2f}{evidence.ending}"


@dataclass(frozen=True, eq=False, repr=False)
class LineExplanation:
    """`result[n]` explains the symbol at position n."""

    symbols: tuple[Symbol, ...]
    settings: Settings
    model: dict[str, Any]
    references: References
    case: LineCase | None = None  # the link to the live reader, which a loaded explanation lacks
    grey: np.ndarray | None = None  # the user's line
    known: dict[int, SymbolExplanation] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return spell([symbol.name for symbol in self.symbols], self.references.named_symbols)

    @property
    def explained(self) -> list[SymbolExplanation]:
        """The symbols that the settings choose; by default, all."""
        return [self[position] for position in self.settings.symbols or range(len(self.symbols))]

    def __getitem__(self, position: int) -> SymbolExplanation:
        position = range(len(self.symbols))[position]
        if position not in self.known:
            if self.case is None:
                raise InputError("This needs the reader, which a loaded explanation lacks: explain the line again.")
            percentile = 100 - (100 - self.settings.percentile) * min(1, AROUND / len(self.symbols))
            case = replace(self.case, settings=replace(self.settings, symbols=(position,), percentile=percentile))
            own = case.settings, self.references, BY_NAME[self.settings.method](case), case
            self.known[position] = SymbolExplanation(position, self.symbols[position], *own)
        return self.known[position]

    @property
    def strokes(self) -> pd.DataFrame:
        """One row for each stroke of each explained symbol."""
        tables = [
            one.strokes.drop(columns=["image", "symbols", "letter"]).assign(
                position=one.position, symbol=one.symbol.name, confidence=one.symbol.confidence
            )
            for one in self.explained
        ]
        table = pd.concat(tables, ignore_index=True)
        return table[[*table.columns[-3:], *table.columns[:-3]]]

    def picture(self, positions: Sequence[int], height: int = 96) -> np.ndarray:
        """The line with these symbols' strokes coloured, uint8 (row, col, RGB)."""
        from ssaa.lines.figures import coloured

        return coloured(self, [self[position] for position in positions], height)

    def figure(self) -> "Figure":
        from ssaa.lines.figures import figure

        return figure(self)

    def save(self, folder: PathLike) -> Path:
        from ssaa.lines.storage import save

        return save(self, user_path(folder))

    @staticmethod
    def load(folder: PathLike) -> "LineExplanation":
        from ssaa.lines.storage import load

        return load(user_path(folder))

    def save_corrected(self, text: str, folder: PathLike) -> Path:
        """Add the line, with `text` (names between spaces), to a folder that `scriptvit htr train --data` reads."""
        if self.grey is None:
            raise InputError("This needs the line's image, which a loaded explanation lacks: explain the line again.")
        return save_correction(self.grey, parse(text, True), folder)

    def __repr__(self) -> str:
        return f"<LineExplanation of {self.text!r} by {self.settings.method}>"

    def _repr_png_(self) -> bytes:
        from ssaa.drawing import as_png

        return as_png(self.figure())
