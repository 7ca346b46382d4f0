"""`fast`: a few gradients with respect to a gate on each patch, in place of a removal for each."""

import numpy as np
import torch

from scriptvit.model.protocol import TakesBias
from ssaa.case import Case
from ssaa.maps import top_patches
from ssaa.methods.reading import attention
from ssaa.methods.targets import gradient

TOP, SHUT = 0.2, 0.15  # the share of inked patches that is tried, and how far a shut gate is open
FIRST, RESTORING = 0.3, 0.8  # weights, chosen on validation writers


def fast(case: Case) -> np.ndarray:
    """High for ink whose loss changes the word, and which brings the word back when little else is left.

    It shuts the gates of attention's top patches and takes the gradient of the change. That gives a better top set,
    which is tried both ways: shut, and open with all the others shut. Attention is added, since the gradients alone
    favour one-sided sets of patches, which do damage but do not carry the style.
    """
    read = _unit(case, attention(case))
    (harm,) = _harm(case, top_patches(read, case.inked, TOP)[None])
    top = top_patches(harm.clip(0) + read / 2, case.inked, TOP)
    again, restoring = _harm(case, np.stack([top, ~top]))
    return (FIRST * harm + (1 - FIRST) * again).clip(0) + RESTORING * restoring.clip(0) + read


def _unit(case: Case, scores: np.ndarray) -> np.ndarray:
    return scores / max(float(np.abs(scores[case.inked]).mean()), 1e-30)


@torch.enable_grad()
def _harm(case: Case, shut: np.ndarray) -> list[np.ndarray]:
    """bool (variant, image, row, col) -> for each variant, how fast the word's change grows as each gate closes."""
    model, style = case.model, case.style
    gates = torch.from_numpy(np.where(shut, np.float32(SHUT), np.float32(1))).to(style.ink.device).requires_grad_()
    # Where erased patches leave the memory, a gate is a bias on reading them. Elsewhere it fades their ink.
    leaves = not style.keep.all()
    bias = gates.log().flatten(2) * leaves
    if leaves and isinstance(model, TakesBias):
        tokens = model.encode_biased(style.ink.repeat(len(gates), 1, 1), bias.flatten(0, 1))
    else:
        tokens, _ = model.encode(case.gated(gates).flatten(0, 1))
    memory = tokens.reshape(len(gates), -1, tokens.shape[2])[:, style.places]
    drawn, _ = model.decode(memory, bias.flatten(1)[:, style.places], [case.symbols] * len(gates))
    return [_unit(case, -slope) for slope in gradient(case.change(drawn), gates, "its patches").cpu().numpy()]
