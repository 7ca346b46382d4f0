"""A recipe: every setting of a training run, read from a TOML file."""

import tomllib
from dataclasses import dataclass, fields
from importlib.resources import files
from pathlib import Path

from scriptvit.errors import InputError
from scriptvit.model.config import CONFIGS
from scriptvit.storage.files import PathLike, read_text


@dataclass(frozen=True)
class Recipe:
    """`docs/training.md` says what each setting does."""

    model: str = "small"
    pretrained: str = ""
    staged: bool = True
    critic_channels: int = 16
    name_writer: bool = False
    # The budget: the first of these that is not zero.
    steps: int = 0
    minutes: float = 0.0
    epochs: float = 0.0
    critics_share: float = 0.25
    encoder_share: float = 0.15
    # Batches.
    batch: int = 8
    critic_batch: int = 32
    references: int = 5
    augment: bool = True
    echo: float = 0.3
    unseen: float = 0.25
    source_weights: tuple[float, ...] = ()
    # Optimisers.
    rate: float = 4e-4
    symbol_rate: float = 8e-3
    critic_rate: float = 2e-3
    encoder_rate: float = 7e-4
    discriminator_pace: float = 2.0
    betas: tuple[float, ...] = (0.5, 0.99)
    generator_every: int = 1
    ema: float = 0.998
    mixed_precision: bool = True
    # Weights of the staged generator's losses.
    adversarial: float = 1.0
    ctc: float = 0.5
    writer: float = 0.15
    texture: float = 6.0
    shape: float = 10.0
    pixels: float = 20.0
    width: float = 3.0
    lookup: float = 0.5
    probe: float = 0.5
    overshoot: float = 1.0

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
            "critics_share and encoder_share must sum to under 1": self.critics_share + self.encoder_share < 1,
            "batch and critic_batch must be 2 or more": min(self.batch, self.critic_batch) >= 2,
            "references, generator_every and critic_channels must be 1 or more": (
                min(self.references, self.generator_every, self.critic_channels) >= 1
            ),
            "betas must be two numbers under 1": len(self.betas) == 2 and max(self.betas) < 1,
            "ema, echo and unseen must be under 1": max(self.ema, self.echo, self.unseen) < 1,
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
