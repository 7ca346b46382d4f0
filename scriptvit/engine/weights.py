"""A network's running average, the best that this has been, and starting from stored weights."""

import copy

import torch
from torch import Tensor, nn

from scriptvit.storage.tensors import Weights


@torch.no_grad()
def update_ema(average: nn.Module, learner: nn.Module, decay: float, step: int) -> None:
    """Move a running average towards the learner; quickly at first, so that a short run is not all starting point."""
    ours, theirs = (
        [w for w in (*net.parameters(), *net.buffers()) if w.is_floating_point()] for net in (average, learner)
    )
    torch._foreach_lerp_(ours, theirs, 1 - min(decay, step / (step + 10)))


class KeepsBest[Network: nn.Module](nn.Module):
    """Holds a learner's running `average`, and the `best` that it has been. All of it is part of a run's state."""

    lowest: Tensor  # the best's score
    stale: Tensor  # how many scores since have been no better

    def __init__(self, learner: Network) -> None:
        super().__init__()
        self.average: Network = copy.deepcopy(learner).requires_grad_(False).eval()
        self.best: Network = copy.deepcopy(self.average)
        self.register_buffer("lowest", torch.tensor(1e6))
        self.register_buffer("stale", torch.tensor(0))

    def offer(self, score: float | None) -> bool:
        """Keep the average if its score is the lowest yet, or if it has none. -> whether it is kept."""
        self.stale.fill_(0 if score is None or score < self.lowest - 1e-6 else int(self.stale) + 1)
        if kept := bool(score is None or score <= self.lowest + 1e-6):
            self.best.load_state_dict(self.average.state_dict())
            self.lowest.fill_(1e6 if score is None else score)
        return kept


@torch.no_grad()
def carry_over(network: nn.Module, stored: Weights) -> None:
    """Copy stored weights in. A table with a row for each symbol or writer may have changed its length."""
    for name, values in network.state_dict().items():
        if name in stored and values.ndim:
            rows = min(len(values), len(stored[name]))
            values[:rows] = stored[name][:rows]
