"""A reader's checkpoint: one `.pt` of tensors and plain values."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from scriptvit.alphabet import Alphabet
from scriptvit.errors import InputError
from scriptvit.htr.model import Reader, ReaderConfig
from scriptvit.storage.files import PathLike, atomic, user_path
from scriptvit.storage.tensors import READER, Weights, read_tagged

VERSION = 2  # which adds the script's direction to the configuration


@dataclass(frozen=True)
class ReaderCheckpoint:
    config: ReaderConfig
    alphabet: Alphabet
    weights: Weights
    origin: dict[str, Any]
    examples: dict[str, np.ndarray] = field(default_factory=dict)  # a uint8 picture of each symbol, dark on white

    @staticmethod
    def file(path: PathLike) -> Path:
        """A run's folder stands for its checkpoint."""
        path = user_path(path)
        return path / "model.pt" if path.is_dir() else path

    @classmethod
    def load(cls, path: PathLike) -> "ReaderCheckpoint":
        stored = read_tagged(cls.file(path), READER, VERSION, "reader's checkpoint")
        try:
            alphabet = Alphabet(tuple(stored["alphabet"]), stored["named_symbols"])
            examples = {symbol: picture.numpy() for symbol, picture in stored["examples"].items()}
            checkpoint = cls(ReaderConfig(**stored["config"]), alphabet, stored["weights"], stored["origin"], examples)
            with torch.device("meta"):
                Reader(checkpoint.config, alphabet).load_state_dict(checkpoint.weights, assign=True)
        except (KeyError, TypeError, ValueError, RuntimeError, AttributeError) as error:
            raise InputError(f"{path} has weights that do not fit its configuration: get a fresh copy.") from error
        return checkpoint

    def save(self, path: Path) -> None:
        stored = {"format": READER, "version": VERSION, "config": asdict(self.config), "origin": self.origin}
        stored |= {"alphabet": list(self.alphabet.symbols), "named_symbols": self.alphabet.named}
        stored |= {"weights": self.weights, "examples": {s: torch.tensor(p) for s, p in self.examples.items()}}
        with atomic(path) as file:
            torch.save(stored, file)

    def reader(self, device: torch.device | str = "cpu") -> Reader:
        """In float32 and ready to read, with batch norm folded into its convolutions."""
        with torch.random.fork_rng([]):
            reader = Reader(self.config, self.alphabet).eval()
        reader.load_state_dict(self.weights)
        encoder = reader.encoder
        encoder.convs = nn.ModuleList(fuse_conv_bn_eval(*pair) for pair in zip(encoder.convs, encoder.norms))  # type: ignore
        encoder.norms = nn.ModuleList(nn.Identity() for _ in encoder.convs)
        return reader.requires_grad_(False).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
