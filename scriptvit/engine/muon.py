"""Muon (Jordan and others, 2024). The one in torch takes no convolutions, and needs bfloat16 to be quick."""

from collections.abc import Iterable

import torch
from torch import Tensor


class Muon(torch.optim.Optimizer):
    """Momentum, with each matrix's step made nearly orthogonal and about as large as Adam's."""

    def __init__(self, matrices: Iterable[Tensor], rate: float, decay: float) -> None:
        super().__init__(list(matrices), {"lr": rate, "decay": decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        for weight in (weight for weight in group["params"] if weight.grad is not None):
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight)).lerp_(weight.grad, 0.1)
            x = weight.grad.lerp(momentum, 0.9).flatten(1)
            tall = len(x) > x.shape[1]
            x = (x.T if tall else x) / (x.norm() + 1e-7)
            for _ in range(4):
                gram = x @ x.T
                x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
            weight.mul_(1 - group["lr"] * group["decay"])
            weight.add_((x.T if tall else x).reshape(weight.shape), alpha=-0.2 * group["lr"] * x.shape[1] ** 0.5)
