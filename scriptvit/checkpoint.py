"""The checkpoint format: one `.pt` of tensors and plain values, which loads without running code."""

import warnings
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from scriptvit.alphabet import Alphabet
from scriptvit.errors import InputError, WrongKind
from scriptvit.files import PathLike, atomic
from scriptvit.model.config import Config
from scriptvit.model.generator import Generator
from scriptvit.weights import CHECKPOINT

FORMAT, VERSION = "scriptvit-generator", 1
READER = "scriptvit-reader"
KINDS = {FORMAT: "a generator's checkpoint", READER: "a reader's checkpoint", "scriptvit-run": "a run's state"}
Weights = dict[str, Tensor]


def read_tagged(path: Path, format: str, version: int, what: str) -> dict[str, Any]:
    """The contents of a `.pt` that says it is `format`, at `version` or older."""
    if not path.is_file():
        raise InputError(f"{path} is not a file: give the path of a {what}.")
    foreign = InputError(f"{path} is broken or is not a {what}: give a .pt that training wrote.")
    try:
        with warnings.catch_warnings(action="ignore"):
            stored = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # an unpickler fails in as many ways as there are wrong files
        raise foreign from error
    if isinstance(stored, dict) and (found := str(stored.get("format"))) != format and found in KINDS:
        raise WrongKind(f"{path} is {KINDS[found]}: give {KINDS[format]}.")
    if not isinstance(stored, dict) or stored.get("format") != format or not isinstance(stored.get("version"), int):
        raise foreign
    if stored["version"] > version:
        raise InputError(f"{path} has format version {stored['version']}, newer than this program: upgrade ssaa.")
    return stored


@dataclass(frozen=True)
class Checkpoint:
    config: Config
    alphabet: Alphabet
    weights: Weights
    origin: dict[str, Any]  # how it was made: recipe, data, steps, and the origin of what it started from
    terms: str
    critics: dict[str, Any] = field(default_factory=dict)  # what fine-tuning starts from; writing needs none of it

    @classmethod
    def load(cls, path: PathLike | None = None) -> "Checkpoint":
        """Read a checkpoint. `None` is the bundled one."""
        path = CHECKPOINT if path is None else Path(path).expanduser()
        stored = read_tagged(path, FORMAT, VERSION, "scriptvit checkpoint")
        try:
            alphabet = Alphabet(tuple(stored["alphabet"]), stored["named_symbols"])
            rest = (stored[key] for key in ("weights", "origin", "terms", "critics"))
            checkpoint = cls(Config(**stored["config"]), alphabet, *rest)
            checkpoint._hollow().load_state_dict(checkpoint.weights, assign=True)
        except (KeyError, TypeError, ValueError, RuntimeError, AssertionError) as error:
            raise InputError(f"{path} has weights that do not fit its configuration: get a fresh copy.") from error
        return checkpoint

    def save(self, path: PathLike) -> None:
        stored = {
            "format": FORMAT,
            "version": VERSION,
            "config": asdict(self.config),
            "alphabet": list(self.alphabet.symbols),
            "named_symbols": self.alphabet.named,
            "origin": self.origin,
            "terms": self.terms,
            "weights": self.weights,
            "critics": self.critics,
        }
        with atomic(Path(path)) as file:
            torch.save(stored, file)

    def generator(self, device: torch.device | str = "cpu") -> Generator:
        """The generator in float32, ready to write."""
        generator = self._hollow()
        weights = {name: tensor.to(device, torch.float32, copy=True) for name, tensor in self.weights.items()}
        generator.load_state_dict(weights, assign=True)
        generator.synthesis.to(memory_format=torch.channels_last)
        return generator.eval().requires_grad_(False)

    def _hollow(self) -> Generator:
        with torch.device("meta"):
            return Generator(self.config, self.alphabet)


def halved(module: torch.nn.Module) -> Weights:
    """A module's weights as they are stored: on the CPU, in float16 wherever that can hold them."""
    state = {name: tensor.detach().cpu().contiguous() for name, tensor in module.state_dict().items()}
    return {name: t.half() if t.is_floating_point() and t.abs().max() < 6e4 else t for name, t in state.items()}
