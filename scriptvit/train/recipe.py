"""A recipe: every setting of a training run, read from a TOML file."""

import tomllib
from dataclasses import asdict, dataclass, fields
from importlib.resources import files
from pathlib import Path
from typing import Any

from scriptvit.errors import InputError
from scriptvit.model.config import CONFIGS, FlowConfig
from scriptvit.storage.files import PathLike, read_text

PHASES = ("recogniser", "letters", "encoder", "writer", "pen", "mending")
FOR_FLOW = (*(f"{phase}_share" for phase in PHASES), "habits", "sketches", "reuse")
FOR_PAPER = ("pretrained", "references", "betas", "generator_every")


@dataclass(frozen=True)
class Recipe:
    """`docs/training.md` says what each setting does."""

    model: str = "small"
    # The budget: the first of these that is not zero.
    steps: int = 0
    minutes: float = 0.0
    epochs: float = 0.0
    batch: int = 18
    augment: bool = True
    source_weights: tuple[float, ...] = ()
    critic_channels: int = 16
    rate: float = 2.5e-3
    ema: float = 0.995
    mixed_precision: bool = True
    # For small and compact. Each phase takes its share of the sum of these six.
    recogniser_share: float = 0.09
    letters_share: float = 0.33
    encoder_share: float = 0.12
    writer_share: float = 0.43
    pen_share: float = 0.03
    mending_share: float = 0.08
    habits: float = 0.6
    sketches: float = 0.1
    extra_symbols: str = ""
    reuse: float = 4.0
    # For paper.
    pretrained: str = ""
    references: int = 5
    betas: tuple[float, ...] = (0.5, 0.99)
    generator_every: int = 1

    @property
    def settings(self) -> dict[str, Any]:
        """Those that its design uses."""
        unused = FOR_PAPER if isinstance(CONFIGS[self.model], FlowConfig) else FOR_FLOW
        return {name: value for name, value in asdict(self).items() if name not in unused}

    @property
    def shares(self) -> dict[str, float]:
        """Of the budget, for each phase of the flow generator that runs."""
        shares = {name: getattr(self, f"{name}_share") for name in PHASES}
        return {name: share / sum(shares.values()) for name, share in shares.items() if share}

    def __post_init__(self) -> None:
        for field in fields(self):
            value, kind = getattr(self, field.name), type(field.default)
            numbers = value if isinstance(value, tuple) else [value] if kind in (int, float) else []
            if type(value) not in (kind, int if kind is float else kind):
                raise InputError(f"The recipe's {field.name} is {value!r}: give a value like {field.default!r}.")
            if not all(type(number) in (int, float) and 0 <= number < float("inf") for number in numbers):
                raise InputError(f"The recipe's {field.name} is {value!r}: give numbers of 0 or more.")
        rules = {
            f"model must be one of {', '.join(CONFIGS)}": self.model in CONFIGS,
            "one of steps, minutes and epochs must be above 0": self.steps or self.minutes or self.epochs,
            "the share of some phase must be above 0": self.shares,
            "batch must be 2 or more": self.batch >= 2,
            "reuse must be 1 or more": self.reuse >= 1,
            "references, generator_every and critic_channels must be 1 or more": (
                min(self.references, self.generator_every, self.critic_channels) >= 1
            ),
            "betas must be two numbers under 1": len(self.betas) == 2 and max(self.betas) < 1,
            "ema must be under 1, and habits and sketches at most 1": self.ema < 1 >= max(self.habits, self.sketches),
            "source_weights must be above 0": all(self.source_weights),
        }
        if broken := next((rule for rule, holds in rules.items() if not holds), None):
            raise InputError(f"In a recipe, {broken}: correct it.")

    @classmethod
    def load(cls, name_or_file: PathLike) -> "Recipe":
        """A bundled recipe by name, or a TOML file, which may name a bundled one as its `base`."""
        return cls(**_settings(name_or_file))


def _settings(name_or_file: PathLike) -> dict:
    bundled = {
        p.name.removesuffix(".toml"): p for p in files("scriptvit.recipes").iterdir() if p.name.endswith(".toml")
    }
    path = Path(str(bundled.get(str(name_or_file), name_or_file)))
    if not path.is_file():
        raise InputError(
            f"There is no recipe {name_or_file}: give a TOML file, or one of {', '.join(sorted(bundled))}."
        )
    try:
        settings = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not TOML ({error}): correct it.") from error
    if (name := settings.pop("base", None)) is not None and str(name) not in bundled:
        raise InputError(f"{path} has the base {name!r}: name one of {', '.join(sorted(bundled))}.")
    base = _settings(name) if name else {}
    if unknown := settings.keys() - {field.name for field in fields(Recipe)}:
        raise InputError(f"{path} has the unknown setting {min(unknown)!r}: see docs/training.md for the names.")
    if settings.keys() & {"steps", "minutes", "epochs"}:
        base |= {"steps": 0, "minutes": 0, "epochs": 0}
    return base | {key: tuple(value) if isinstance(value, list) else value for key, value in settings.items()}
