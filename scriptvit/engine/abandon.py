"""Giving up a training step half way, so that a stop need not wait for a slow one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from torch import Tensor, nn
from torch.autograd.graph import saved_tensors_hooks


class Abandoned(Exception):
    """The step was given up, and the networks are as they were before it."""


@contextmanager
def abandoned_if(wanted: Callable[[], object], networks: nn.Module) -> Iterator[None]:
    """Asks `wanted` at each layer of a forward and backward pass. Hooks on saved tensors are what both go through."""

    def ask(saved: Tensor) -> Tensor:
        if wanted():
            raise Abandoned
        return saved.detach()

    before = [buffer.clone() for buffer in networks.buffers()]
    try:
        with saved_tensors_hooks(ask, ask):
            yield
    except Abandoned:
        for buffer, values in zip(networks.buffers(), before):
            buffer.copy_(values)
        networks.zero_grad()
        raise
