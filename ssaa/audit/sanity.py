"""Does a map depend on the model's weights, and stay put when nothing that matters changes?"""

import copy
from collections.abc import Callable, Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scriptvit.model.protocol import HandwritingModel
from ssaa.case import Case

NOISE = 0.02  # of black, on the ink and the paper of the word


def randomised(model: HandwritingModel, seed: int) -> Iterator[tuple[str, HandwritingModel]]:
    """A copy of the model with more and more weights shuffled within their tensors, and the layer last reached.

    First come the cross-attention layers from the last, then the other stacked layers from the last, then the rest.
    """
    broken, rng = copy.deepcopy(model), torch.Generator().manual_seed(seed)
    whole = (
        broken
        if isinstance(broken, nn.Module)
        else nn.ModuleDict({k: v for k, v in vars(broken).items() if isinstance(v, nn.Module)})
    )
    steps: list[tuple[str, nn.Module]] = [
        (f"cross-attention {n}", layer) for n, layer in enumerate(broken.cross_attention)
    ]
    reading = {id(layer) for _, layer in steps}
    stacked = [
        (name, module)
        for name, module in whole.named_modules()
        if name.rpartition(".")[2].isdecimal()
        and any(isinstance(part, nn.LayerNorm) for part in module.modules())
        and not any(id(part) in reading for part in module.modules())
    ]
    for name, module in [*steps[::-1], *stacked[::-1], ("everything", whole)]:
        for weight in module.parameters():
            order = torch.randperm(weight.numel(), generator=rng).to(weight.device)
            weight.detach().copy_(weight.detach().flatten()[order].view(weight.shape))
        yield name, broken


def disturbed(case: Case, rng: np.random.Generator) -> dict[str, tuple[Tensor, Callable]]:
    """Harmless changes to the references: for each, the ink, and what brings its scores back in line."""
    ink, order = case.style.ink, np.roll(np.arange(len(case.style.ink)), 1)
    noise = np.zeros(ink.shape, np.float32)
    for slot, word in zip(noise, case.style.words):
        slot[: len(word.pixels), : word.pixels.shape[1]] = rng.normal(0, NOISE, word.pixels.shape)
    return {
        "shift": (F.pad(ink, (1, -1)), lambda scores: scores),
        "noise": ((ink + torch.from_numpy(noise).to(ink.device)).clamp(0, 1), lambda scores: scores),
        "order": (ink[order.tolist()], lambda scores: scores[order.argsort()]),
    }
