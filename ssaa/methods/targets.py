"""A generator has no logit, so these turn a drawing into the one number that a method explains."""

from collections.abc import Callable

import torch
from torch import Tensor

from scriptvit.errors import InputError
from ssaa.case import Case

FADED = 1e-3  # ink this faint is bare paper to the eye, yet its patches stay in the memory
DEFAULTS = {"gradient-attention": "projection", "integrated-gradients": "projection", "ablation": "change"}


def faded_drawing(case: Case) -> Tensor:
    return case.rewrite(FADED * case.style.ink[None])[0]


def target(case: Case, method: str) -> Callable[[Tensor], Tensor]:
    """Drawings (variant, row, col) -> (variant,), highest for the case's own.

    `change` is minus the mean absolute difference from the case's drawing. `projection` is how far a drawing lies
    along the line from what bare paper writes (0) to the case's drawing (1).
    """
    if (case.settings.target or DEFAULTS[method]) == "change":
        return lambda drawn: -case.change(drawn)
    blank = faded_drawing(case)
    direction = (case.drawn - blank) * case.focus
    length = (direction * (case.drawn - blank)).sum().clamp(min=1e-12)
    return lambda drawn: ((drawn - blank) * direction).sum((1, 2)) / length


def gradient(value: Tensor, of: Tensor, what: str) -> Tensor:
    found = torch.autograd.grad(value.sum(), of, allow_unused=True)[0] if value.requires_grad else None
    if found is None:
        raise InputError(f"This method needs gradients from the model's drawing to {what}, and the model passes none.")
    return found
