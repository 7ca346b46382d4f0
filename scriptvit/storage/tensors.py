"""`.pt` files of tensors and plain values, which name their format and load without running code."""

import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from scriptvit.errors import InputError, WrongKind

GENERATOR, READER, RUN = "scriptvit-generator", "scriptvit-reader", "scriptvit-run"
KINDS = {GENERATOR: "a generator's checkpoint", READER: "a reader's checkpoint", RUN: "a run's state"}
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


def to_fp16(module: torch.nn.Module) -> Weights:
    """A module's weights as they are stored: on the CPU, in float16 wherever that can hold them."""
    state = {name: tensor.detach().cpu().contiguous() for name, tensor in module.state_dict().items()}
    return {name: t.half() if t.is_floating_point() and t.abs().max() < 6e4 else t for name, t in state.items()}
