"""The checkpoint format: one `.pt` of tensors and plain values, which loads without running code."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from scriptvit.alphabet import Alphabet
from scriptvit.errors import InputError
from scriptvit.model.config import Config
from scriptvit.model.generator import Generator
from scriptvit.storage.files import PathLike, atomic
from scriptvit.storage.tensors import GENERATOR, Weights, read_tagged
from scriptvit.weights import CHECKPOINT

FORMAT, VERSION = GENERATOR, 1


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
