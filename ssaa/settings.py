"""Everything that a user can choose about an explanation."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

from scriptvit.errors import InputError

METHODS = ("attention", "value-weighted", "rollout", "gradient-attention", "integrated-gradients", "ablation", "fast")
LINE_METHODS = ("gradient", "attention", "integrated-gradients", "ablation")  # for a reader
TARGETS = ("projection", "change")
DRAWING = ("percentile", "min_area", "strokes_per_image", "scale_each_image")  # these need no new scores


@dataclass(frozen=True)
class Settings:
    """`docs/explaining.md` says what each does. Layers, heads and symbols count from 0, or back from -1."""

    method: str = "attention"
    layer: int = -1
    heads: tuple[int, ...] | None = None
    symbols: tuple[int, ...] | None = None
    target: str | None = None
    percentile: float = 75.0
    min_area: float = 5.0
    strokes_per_image: int = 5
    scale_each_image: bool = False

    def __post_init__(self) -> None:
        for name in ("heads", "symbols"):
            if (value := getattr(self, name)) is not None:
                chosen = list(value) if isinstance(value, Iterable) else [value]
                if not chosen or not all(isinstance(number, Integral) for number in chosen):
                    raise InputError(f"{name} is {value!r}: give positions counted from 0, such as (0, 2).")
                object.__setattr__(self, name, tuple(dict.fromkeys(map(int, chosen))))
        whole = isinstance(self.strokes_per_image, Integral)
        rules = {
            "method": (self.method in (*METHODS, *LINE_METHODS), f"one of {', '.join(METHODS)}"),
            "target": (self.target in (None, *TARGETS), " or ".join(TARGETS)),
            "layer": (isinstance(self.layer, Integral), "a whole number"),
            "percentile": (isinstance(self.percentile, Real) and 0 <= self.percentile < 100, "0 or more, under 100"),
            "min_area": (isinstance(self.min_area, Real) and 0 <= self.min_area < 1e9, "0 or more"),
            "strokes_per_image": (whole and self.strokes_per_image >= 1, "a whole number of 1 or more"),
        }
        for name, (holds, cure) in rules.items():
            if not holds:
                raise InputError(f"{name} is {getattr(self, name)!r}: give {cure}.")

    def changed(self, **changes: Any) -> "Settings":
        names = [field.name for field in fields(self)]
        if unknown := changes.keys() - set(names):
            raise InputError(f"There is no setting {min(unknown)!r}: use {', '.join(names)}.")
        return replace(self, **changes)

    def check(self, layers: int, heads: int, symbols: int) -> None:
        check_positions("layer", [self.layer], layers)
        check_positions("head", self.heads or (), heads)
        check_positions("symbol", self.symbols or (), symbols)


def check_positions(what: str, positions: Iterable[int], count: int) -> None:
    for position in positions:
        if not -count <= position < count:
            raise InputError(f"There is no {what} {position}: give 0 to {count - 1}.")
