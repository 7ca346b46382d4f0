"""The checkpoint format: one `.pt` of tensors and plain values, which loads without running code."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from scriptvit.alphabet import Alphabet
from scriptvit.errors import InputError
from scriptvit.model.config import Config, FlowConfig, PixelConfig
from scriptvit.model.flow_generator import FlowGenerator
from scriptvit.model.pixel_generator import PixelGenerator
from scriptvit.storage.files import PathLike, atomic, user_path
from scriptvit.storage.tensors import GENERATOR, Weights, read_tagged
from scriptvit.weights import CHECKPOINT

FORMAT, VERSION = GENERATOR, 2
DESIGNS: dict[str, type[Config]] = {"flow": FlowConfig, "pixels": PixelConfig}
Generator = FlowGenerator | PixelGenerator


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
        path = CHECKPOINT if path is None else user_path(path)
        stored = read_tagged(path, FORMAT, VERSION, "scriptvit checkpoint")
        try:
            alphabet = Alphabet(tuple(stored["alphabet"]), stored["named_symbols"])
            rest = (stored[key] for key in ("weights", "origin", "terms", "critics"))
            design = stored["design"] if stored["version"] > 1 else "pixels"
            checkpoint = cls(DESIGNS[design](**stored["config"]), alphabet, *rest)
            checkpoint._hollow().load_state_dict(checkpoint.weights, assign=True)
        except (KeyError, TypeError, ValueError, RuntimeError, AssertionError) as error:
            raise InputError(f"{path} has weights that do not fit its configuration: get a fresh copy.") from error
        return checkpoint

    def save(self, path: PathLike) -> None:
        stored = {
            "format": FORMAT,
            "version": VERSION,
            "design": next(name for name, kind in DESIGNS.items() if isinstance(self.config, kind)),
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
        generator.to(memory_format=torch.channels_last)
        return generator.eval().requires_grad_(False)

    def _hollow(self) -> Generator:
        with torch.device("meta"):
            if isinstance(self.config, FlowConfig):
                return FlowGenerator(self.config, self.alphabet)
            return PixelGenerator(self.config, self.alphabet)
