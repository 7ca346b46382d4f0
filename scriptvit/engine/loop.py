"""The loop that takes any list of phases through a budget, and can stop and go on at any step."""

import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from scriptvit.devices import mixed_precision
from scriptvit.engine.abandon import Abandoned, abandoned_if
from scriptvit.engine.team import Team
from scriptvit.errors import Diverged

Losses = dict[str, Tensor]
LOG_STEPS, SAVE_SECONDS, SLOW_SECONDS = 25, 60, 1


class Phase(nn.Module):
    """A part of training. `forward(step, chooser)` returns losses, whose sum the optimisers lower."""

    name: str
    validate_every = 150
    finished = False  # set it to end the phase before its budget does
    stream: tuple[int, ...] = ()  # seeds, for this phase and process, what must last longer than a step
    partial = False  # whether some steps leave some parameters without a gradient

    def __init__(self, share: float) -> None:
        super().__init__()
        self.share, self.clip = share, 0.0
        self.optimisers: list[torch.optim.Optimizer] = []

    def begin(self, go_on: Callable[[], bool]) -> None:
        """Take hold of the networks to train and make their optimisers. Long work gives up when not to `go_on`."""

    def lr_factor(self, step: int, progress: float) -> float:
        """The factor on the learning rates."""
        return 1.0

    def after_step(self, step: int) -> None:
        pass

    def validate(self) -> dict[str, float]:
        """Score the running average, and keep it if it is the best. Called each `validate_every` steps, and last."""
        return {}

    def end(self) -> None:
        pass


@dataclass(frozen=True)
class Budget:
    steps: int  # 0 where the budget is `minutes`
    minutes: float = 0.0
    mixed_precision: bool = True


@dataclass
class Position:
    """How far a run has come. With the weights, it is all that a rerun needs."""

    phase: int = 0
    step: int = 0  # within the phase
    phase_seconds: float = 0.0
    steps: int = 0
    seconds: float = 0.0
    optimisers: list[dict[str, Any]] = field(default_factory=list)
    log: list[dict[str, Any]] = field(default_factory=list)

    def record(self, phase: str, figures: dict[str, float]) -> None:
        if figures:
            row = {"phase": phase, "step": self.steps, "seconds": round(self.seconds, 1)}
            self.log.append(row | {name: round(value, 4) for name, value in figures.items()})


@dataclass
class Loop:
    phases: list[Phase]
    team: Team
    seed: int
    budget: Budget
    at: Position
    save: Callable[[bool], None]  # is told whether there is time for more than the checkpoint
    show: Callable[[str, float], None]

    def run(self) -> bool:
        """Train until the budget is spent (True) or a signal comes (False). Either way the state is saved."""
        while self.at.phase < len(self.phases):
            torch.set_flush_denormal(True)  # a CPU is slow on the tiny numbers that attention's tails give
            try:
                finished = self._run_phase(self.phases[self.at.phase])
            finally:
                torch.set_flush_denormal(False)
            if not finished:
                self.save(False)
                return False
            self.at.phase, self.at.step, self.at.phase_seconds, self.at.optimisers = self.at.phase + 1, 0, 0.0, []
            self.save(True)
        return True

    def _progress(self, phase: Phase) -> float:
        if not self.budget.steps:
            return self.at.phase_seconds / (phase.share * 60 * self.budget.minutes)
        earlier = sum(other.share for other in self.phases[: self.at.phase])
        steps = round((earlier + phase.share) * self.budget.steps) - round(earlier * self.budget.steps)
        return self.at.step / steps if steps else 1.0

    def _run_phase(self, phase: Phase) -> bool:
        at, team = self.at, self.team
        began = time.monotonic()
        phase.stream = self.seed, at.phase, team.rank
        phase.begin(lambda: not team.signalled)
        rates = [optimiser.param_groups[0]["lr"] for optimiser in phase.optimisers]
        for optimiser, state in zip(phase.optimisers, at.optimisers):
            optimiser.load_state_dict(state)
        module: nn.Module = phase.train()
        if team.size > 1:
            module = DistributedDataParallel(phase, find_unused_parameters=phase.partial)
        clock, saved, first = (began if at.step == 0 else time.monotonic()), at.seconds, at.step
        recent: dict[str, list[Tensor]] = {}
        while True:
            signalled, finished, spent = team.most(team.signalled, phase.finished, (now := time.monotonic()) - clock)
            clock, at.seconds, at.phase_seconds = now, at.seconds + spent, at.phase_seconds + spent
            progress = 1.0 if finished else self._progress(phase) if at.step or self.budget.steps else 0.0
            self.show(phase.name, sum(p.share for p in self.phases[: at.phase]) + phase.share * min(1, progress))
            due = at.seconds - saved > SAVE_SECONDS
            if signalled or due or progress >= 1 or at.step % LOG_STEPS == 0:
                self._log(phase, recent)
                at.optimisers = [optimiser.state_dict() for optimiser in phase.optimisers]
            if signalled or progress >= 1:
                team.signalled = int(signalled)
                if not signalled:
                    if at.step % phase.validate_every:
                        self._validate(phase)
                    phase.end()
                return not signalled
            if due:
                self.save(True)
                saved = at.seconds
            for optimiser, rate in zip(phase.optimisers, rates):
                optimiser.param_groups[0]["lr"] = rate * phase.lr_factor(at.step, progress)
            # With several processes, one that gave up alone would leave the others waiting for its gradients.
            slow = team.size == 1 and (spent > SLOW_SECONDS or at.step == first)
            with suppress(Abandoned):
                for name, loss in self._step(phase, module, slow).items():
                    recent.setdefault(name, []).append(loss.detach())
                if at.step % phase.validate_every == 0:
                    self._log(phase, recent)
                    self._validate(phase)

    def _validate(self, phase: Phase) -> None:
        with torch.no_grad():
            self.at.record("validation", phase.validate())

    def _step(self, phase: Phase, module: nn.Module, slow: bool) -> Losses:
        # Every step is seeded by its number, so a rerun needs no random state. All processes share `chooser`.
        chooser = np.random.default_rng([self.seed, self.at.steps])
        torch.manual_seed(int(chooser.integers(2**62)) + self.team.rank)
        with abandoned_if(lambda: self.team.signalled, phase) if slow else nullcontext():
            with mixed_precision(self.team.device, self.budget.mixed_precision):
                losses = module(self.at.step, chooser)
            torch.stack([loss.float() for loss in losses.values()]).sum().backward()
        for optimiser in phase.optimisers:
            if phase.clip:
                nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], phase.clip, foreach=True)
            optimiser.step()
            optimiser.zero_grad()
        phase.after_step(self.at.step)
        self.at.step, self.at.steps = self.at.step + 1, self.at.steps + 1
        return losses

    def _log(self, phase: Phase, recent: dict[str, list[Tensor]]) -> None:
        """Record the mean losses since the last record. It comes before every save, so no NaN is ever saved."""
        means = {name: float(torch.stack(values).float().mean()) for name, values in recent.items()}
        recent.clear()
        weights = torch.stack([values.sum().float() for values in (*phase.parameters(), *phase.buffers())]).sum()
        if self.team.most(float(not np.isfinite([float(weights.detach()), *means.values()]).all()))[0]:
            raise Diverged(
                f"Training met a NaN by step {self.at.steps}; the last good state is kept."
                " Start a new run with --init from its model.pt and a lower rate."
            )
        self.at.record(phase.name, means)
