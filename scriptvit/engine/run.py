"""Setting a run up, in one way for every model: its folder, processes, state and saves."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import nn

from scriptvit.engine.folder import RunFolder
from scriptvit.engine.loop import Budget, Loop, Phase, Position
from scriptvit.engine.team import Team, join_team
from scriptvit.progress import Reporter
from scriptvit.storage.files import PathLike


@dataclass
class Run:
    folder: RunFolder
    settings: dict[str, Any]  # what a rerun must repeat
    team: Team
    reporter: Reporter
    position: Position = field(default_factory=Position)
    _skipped: Sequence[str] = ()

    @property
    def model_file(self) -> Path:
        return self.folder.path / "model.pt"

    def use_data(self, fingerprint: str, described: str, skipped: Sequence[str]) -> None:
        """Refuses other data than a resumed run began with."""
        self.settings["data"], self._skipped = fingerprint, skipped
        self.folder.check(self.settings)
        self.reporter.say(f"{described} It runs on {self.team.size} x {self.team.device.type}.")
        self.reporter.skipped(skipped, self.folder.path / "skipped.txt")
        torch.manual_seed(self.settings["seed"])

    def resume(self, networks: nn.Module) -> bool:
        """Load the run's state into `networks`. -> whether training had begun."""
        self.position = self.folder.resume(networks, self.reporter) or self.position
        return self.position.steps > 0

    def train(
        self,
        networks: nn.Module,
        phases: list[Phase],
        budget: Budget,
        save_model: Callable[[Path, dict[str, Any], bool], None],
    ) -> Path:
        """`save_model` is given the path, how far the run has come, and whether there is time for pictures."""
        networks.to(self.team.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        position = self.position

        def save(at_leisure: bool) -> None:
            if self.team.leads:
                save_model(self.model_file, {"steps": position.steps, "seconds": round(position.seconds)}, at_leisure)
                self.folder.save_state(networks.state_dict(), position)
                if at_leisure and position.log:
                    self.folder.draw_losses(position.log)

        loop = Loop(phases, self.team, self.settings["seed"], budget, position, save, self.reporter.show)
        self.folder.run(loop, self.settings, self._skipped, self.reporter)
        return self.model_file


@contextmanager
def open_run(
    out: PathLike, settings: dict[str, Any], init: PathLike | None, device: str | None, quiet: bool
) -> Iterator[Run]:
    """Refuses a folder that holds anything but this run, before any data is read."""
    folder = RunFolder(out)
    folder.check(settings := settings | {"init": folder.start_digest(init)})
    with join_team(device) as team, Reporter(quiet or not team.leads) as reporter:
        yield Run(folder, settings, team, reporter)
