"""The optimisers, and the schedule of their rates."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from scriptvit.devices import has_fast_bf16

NARROWEST = 32  # a matrix with a shorter side than this is an input or an output, which Adam trains better


class Muon(torch.optim.Optimizer):
    """Momentum, with each matrix's step made nearly orthogonal and about as large as Adam's (Jordan and others, 2024).

    The one in torch takes no convolutions, and needs bfloat16 to be quick.
    """

    def __init__(self, matrices: Iterable[Tensor], rate: float, decay: float, block: int = 0) -> None:
        """With a `block`, bands of that many rows are made orthogonal apart, which is several times quicker."""
        super().__init__(list(matrices), {"lr": rate, "decay": decay})
        self.block = block

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        for weight in (weight for weight in group["params"] if weight.grad is not None):
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight)).lerp_(weight.grad, 0.1)
            x = weight.grad.lerp(momentum, 0.9).flatten(1)
            tall = len(x) > x.shape[1]
            x = (x.T if tall else x).to(torch.bfloat16 if has_fast_bf16(x.device) else x.dtype)
            bands = -(-len(x) // (self.block or len(x)))
            x = x.reshape(1 if len(x) % bands else bands, -1, x.shape[1])
            x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
            for _ in range(4):
                gram = x @ x.mT
                x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
            x = x.flatten(0, 1)
            weight.mul_(1 - group["lr"] * group["decay"])
            weight.add_((x.T if tall else x).reshape(weight.shape), alpha=-0.2 * group["lr"] * x.shape[1] ** 0.5)


def adam(parameters: Iterable[Tensor], rate: float, betas: Sequence[float], decay: float = 0) -> torch.optim.Optimizer:
    return torch.optim.AdamW(list(parameters), rate, (float(betas[0]), float(betas[1])), weight_decay=decay, fused=True)


def muon_and_adam(module: nn.Module, rate: float, decay: float) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices, and Adam for the rest. Embeddings learn faster, since each row is seldom used."""
    tables = [part.weight for part in module.modules() if isinstance(part, nn.Embedding) and part.weight.requires_grad]
    others = [w for w in module.parameters() if w.requires_grad and not any(w is table for table in tables)]
    hidden = [w for w in others if w.ndim > 1 and min(len(w), w[0].numel()) >= NARROWEST]
    rest = [w for w in others if not any(w is matrix for matrix in hidden)]
    optimisers = [Muon(hidden, rate, decay, 128)] if hidden else []
    return optimisers + [adam(own, times * rate, (0.9, 0.99)) for own, times in ((rest, 1), (tables, 3)) if own]


def warm_then_decay(step: int, progress: float, floor: float = 0.02) -> float:
    """A factor on the rate: up over 40 steps, level, and down over the last five eighths of the budget."""
    return min(1, (step + 1) / 40) * min(1, floor + 1.6 * (1 - progress))
