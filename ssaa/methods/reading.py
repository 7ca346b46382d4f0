"""Methods that start from attention. They say which tokens were read, which need not be which ink mattered."""

import numpy as np
import torch
from torch import Tensor

from scriptvit.errors import InputError
from scriptvit.model.protocol import ShowsMixing
from ssaa.capture import Reading, average, capture
from ssaa.case import Case
from ssaa.methods.targets import gradient, target


def attention(case: Case) -> np.ndarray:
    """The paper's: one layer's cross-attention, averaged over heads and symbols."""
    return average(case.attention, case.settings.layer, case.settings.heads, case.settings.symbols)


@torch.no_grad()
def value_weighted(case: Case) -> np.ndarray:
    """Attention times the length of what the head takes from the token (Kobayashi and others, 2020)."""
    reading, _ = _read_again(case, case.style.memory)
    values, exits = reading.values()[0], reading.exits()
    lengths = ((values @ (exits @ exits.mT)) * values).sum(2).clamp(min=0).sqrt()
    return _averaged(case, reading.weights[0] * lengths[:, None])


def gradient_attention(case: Case) -> np.ndarray:
    """Attention times the target's gradient with respect to it. Signed."""
    if case.settings.target == "change":
        raise InputError("The target change has no gradient at the word itself: use projection with this method.")
    measure = target(case, "gradient-attention")
    with torch.enable_grad():
        reading, drawn = _read_again(case, case.style.memory.clone().requires_grad_())
        wanted = reading.batch_first(gradient(measure(drawn), reading.output, "its cross-attention"))[0]
    # The weights that torch hands out are off the gradient's path, so the chain rule is finished here.
    return _averaged(case, reading.weights[0] * (wanted @ reading.exits().mT @ reading.values()[0].mT))


@torch.no_grad()
def rollout(case: Case) -> np.ndarray:
    """Attention followed back from the chosen layer through decoder and encoder (Abnar and Zuidema, 2020)."""
    model, settings, style = case.model, case.settings, case.style
    if not isinstance(model, ShowsMixing):
        missing = " and ".join(name for name in ("self_attention", "patch_attention") if not hasattr(model, name))
        raise InputError(f"rollout needs the model's {missing}: see docs/adapters.md, or use another method.")
    with capture(model.self_attention) as among:
        model.decode(*style.shared_by(1), [case.symbols])
    across = torch.from_numpy(case.attention).to(style.ink.device).flatten(3)
    last = settings.layer % len(across)
    reach = torch.zeros_like(across[0, 0])  # (symbol, patch)
    for layer in range(last + 1):
        heads = list(settings.heads) if settings.heads and layer == last else slice(None)
        reach = _with_residual(among[layer].weights[0].mean(0)) @ reach + across[layer][heads].mean(0)
    scores = reach[list(settings.symbols or range(len(reach)))].mean(0).view(len(style.ink), 1, -1)
    for mixing in model.patch_attention(style.ink).flip(0):
        scores = scores @ _with_residual(mixing)
    return (scores / scores.sum()).view(style.shape).cpu().numpy()


def _with_residual(weights: Tensor) -> Tensor:
    mixed = weights + torch.eye(weights.shape[-1], device=weights.device)
    return mixed / mixed.sum(-1, keepdim=True)


def _read_again(case: Case, memory: Tensor) -> tuple[Reading, Tensor]:
    with capture([case.model.cross_attention[case.settings.layer]]) as readings:
        drawn, _ = case.model.decode(memory[None], memory.new_zeros(1, len(memory)), [case.symbols])
    return readings[0], drawn


def _averaged(case: Case, scores: Tensor) -> np.ndarray:
    """(head, symbol, token) -> (image, row, col)"""
    return average(case.on_grid(scores[None]), 0, case.settings.heads, case.settings.symbols)
