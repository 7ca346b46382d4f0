"""The result of explaining one word."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from scriptvit.alphabet import Symbols
from scriptvit.errors import InputError
from scriptvit.intake import Word
from scriptvit.intake.decode import ImageSource
from scriptvit.storage.files import PathLike
from ssaa.capture import average
from ssaa.case import Case
from ssaa.evidence import Evidence, weigh
from ssaa.methods import BY_NAME
from ssaa.methods.targets import DEFAULTS
from ssaa.references import References
from ssaa.settings import DRAWING, Settings
from ssaa.strokes import Stroke
from ssaa.whereabouts import Whereabouts

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from PIL.Image import Image

    from ssaa.counterfactual import Counterfactual, Region


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Which strokes of the references a model drew on to write one word. Tables and figures are made when asked for."""

    symbols: Symbols
    settings: Settings
    model: dict[str, Any]  # its name, hash and terms
    references: References
    generated: np.ndarray  # uint8 (row, col), dark on white, at the word's natural width
    edges: np.ndarray  # (symbol + 1,) the columns of `generated` at which its symbols begin and end
    attention: np.ndarray  # float32 (layer, head, symbol, image, row, col), raw, zero on dropped patches
    scores: np.ndarray  # float32 (image, row, col), unmasked; higher mattered more
    case: Case | None = field(default=None)  # the link to the live model, which a loaded explanation lacks

    @classmethod
    def of(cls, case: Case, references: References, model: dict[str, Any]) -> "Explanation":
        if case.settings.method not in BY_NAME:
            raise InputError(f"{case.settings.method} is a method for readers: give one of {', '.join(BY_NAME)}.")
        scores = BY_NAME[case.settings.method](case)
        written = case.generated, case.written.edges, case.attention
        return cls(case.symbols, case.settings, model, references, *written, scores, case)

    @property
    def text(self) -> str:
        return (" " if self.references.named_symbols else "").join(self.symbols)

    @property
    def target(self) -> str | None:
        """The name of the number that the scores explain, for a method that needs one."""
        return self.settings.target or DEFAULTS[self.settings.method] if self.settings.method in DEFAULTS else None

    @property
    def words(self) -> list[np.ndarray]:
        """What the model saw, one for each image: uint8 (row, col), unpadded. Patch (0, 0) is its top left."""
        return [word.pixels for word in self.references.words]

    @property
    def images(self) -> tuple[Word, ...]:
        """The references, each with its `name`, its cleaned `source` pixels and their `box` in the user's image."""
        return self.references.words

    @property
    def whereabouts(self) -> Whereabouts:
        return Whereabouts.of(self.attention, self.symbols, self.references.patches)

    @property
    def shares(self) -> np.ndarray:
        """(image,) each image's share of the scores, in absolute value."""
        sums = np.abs(self.scores).sum((1, 2))
        return sums / (sums.sum() or 1)

    @property
    def maps(self) -> list[np.ndarray]:
        """The scores on each word's source pixels, zero off the ink."""
        maps = self.references.maps(self.scores, self.settings)
        return [heat * mask for heat, mask in zip(maps, self.references.masks)]

    @cached_property
    def _found(self) -> list[Stroke]:
        return self.references.find(self.scores, self.settings)

    @cached_property
    def labels(self) -> list[np.ndarray]:
        """On each word's source pixels, the rank of the stroke that is there, or 0."""
        return self.references.labels(self._found)

    @cached_property
    def strokes(self) -> pd.DataFrame:
        """One row for each stroke, by falling share. `docs/explaining.md` describes the columns."""
        settings = self.settings
        chosen = list(settings.symbols or range(len(self.symbols)))
        by_symbol = average(self.attention[:, :, None], settings.layer, settings.heads)[chosen]
        return self.references.table(self._found, tuple(self.symbols[n] for n in chosen), by_symbol)

    @cached_property
    def evidence(self) -> Evidence | None:
        """How much erasing the strokes changes the word, beside random ink. None if a loaded one was redrawn."""
        return None if self.case is None else weigh(self.case, self.references, self.labels)

    def with_settings(self, **changes: Any) -> "Explanation":
        """The same word under other settings. The model runs only if a method other than attention must score anew."""
        settings = self.settings.changed(**changes)
        settings.check(*self.attention.shape[:3])
        case = self.case and self.case.with_settings(settings)
        if all(name in DRAWING or value == getattr(self.settings, name) for name, value in asdict(settings).items()):
            return replace(self, settings=settings, case=case)
        if settings.method == "attention":
            scores = average(self.attention, settings.layer, settings.heads, settings.symbols)
            return replace(self, settings=settings, scores=scores, case=case)
        return self.of(self.live().with_settings(settings), self.references, self.model)

    def by_symbol(self) -> list["Explanation"]:
        return [self.with_settings(symbols=n) for n in self.settings.symbols or range(len(self.symbols))]

    def live(self) -> Case:
        if self.case is None:
            raise InputError("This needs the model, which a loaded explanation lacks: explain the word again.")
        return self.case

    def what_if(
        self,
        strokes: Iterable[int] = (),
        images: Iterable[int] = (),
        regions: Mapping[int, "Region"] | None = None,
        swaps: Mapping[int, ImageSource | Word] | None = None,
        heads: Iterable[tuple[int, int]] = (),
    ) -> "Counterfactual":
        """Write the word again without `strokes` (ranks), `images` or `regions`; with `swaps`; with `heads` off."""
        from ssaa.counterfactual import what_if

        return what_if(self, list(strokes), list(images), regions or {}, swaps or {}, list(heads))

    def figure(self, by_symbol: bool = False) -> "Figure":
        """The generated word beside the highlighted references, in one row or in one for each symbol."""
        from ssaa.figures import figure

        return figure(self.by_symbol(), evidence=False) if by_symbol else figure([self])

    def pictures(
        self, height: int = 96, rim: int = 8, stage: int = 5, marked: Collection[int] = ()
    ) -> list[np.ndarray]:
        """Each reference as `stage` leaves it, uint8 (row, col, RGB). Strokes of the `marked` ranks are blue."""
        from ssaa.pictures import colour_limit, paint

        scale = colour_limit([self]), bool(self.scores.min() < 0)
        return [paint(self, image, height, rim, stage, marked, *scale) for image in range(len(self.images))]

    def photo(self) -> "Image":
        """The strokes on the user's own photo, where the style was cut from a line or a page."""
        from ssaa.overlay import on_photos

        return on_photos([self])

    def export(self, name: str) -> bytes:
        """One file's content: figure.png, figure.svg, figure.pdf, strokes.csv, generated.png or photo.png."""
        from ssaa.storage import export

        return export([self], name)

    def save(self, folder: PathLike, photo: bool = False) -> Path:
        """`photo` adds photo.png, which shows the whole photographed page."""
        from ssaa.storage import save_all

        return save_all([self], folder, photo=photo)

    @staticmethod
    def load(folder: PathLike, word: int | str | None = None) -> "Explanation":
        """Read what `save` or `ssaa explain` wrote. Of several explanations, `word` picks one by position or text."""
        from ssaa.storage import load_one

        return load_one(folder, word)

    def __repr__(self) -> str:
        return f"<Explanation of {self.text!r} by {self.settings.method}, from {len(self.words)} images>"

    def _repr_png_(self) -> bytes:
        from ssaa.drawing import as_png

        return as_png(self.figure())
