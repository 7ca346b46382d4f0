"""The processes that share a job under `torchrun`, or the one that does it alone."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from scriptvit.devices import choose_device


@dataclass
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1
    signalled: int = 0  # the number of the signal that asked this process to stop
    _host_group: Any = None

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def most(self, *values: float) -> list[float]:
        """The largest of each value over all processes, so that they all decide alike."""
        if self.size == 1:
            return list(values)
        shared = torch.tensor(values, dtype=torch.float64)
        dist.all_reduce(shared, dist.ReduceOp.MAX, self._host_group)
        return shared.tolist()

    def lead(self, action: Callable[[], None]) -> None:
        """The first process acts once every process has come this far, and none goes on before it is done."""
        self.most(0)
        if self.leads:
            action()
        self.most(0)

    def share(self, parts: int, done: Callable[[int], bool]) -> list[int]:
        """This process's parts that are not yet done."""
        return [part for part in range(self.rank, parts, self.size) if not done(part)]

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """Note Ctrl-C and SIGTERM in `signalled` instead of dying of them."""

        def note(number: int, _: object) -> None:
            self.signalled = number

        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        before = {number: signal.signal(number, note) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


@contextmanager
def join_team(device_name: str | None, patience: timedelta | None = None) -> Iterator[Team]:
    """`patience` is how long one process waits for another in `most`; by default, half an hour."""
    device = choose_device(device_name)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Team(device)
        return
    if device.type == "cuda":
        device = choose_device(f"cuda:{os.environ['LOCAL_RANK']}")
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Team(
            device, dist.get_rank(), dist.get_world_size(), _host_group=dist.new_group(timeout=patience, backend="gloo")
        )
    finally:
        dist.destroy_process_group()
