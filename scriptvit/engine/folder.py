"""A run's folder: the state that a rerun goes on from, and the record of the run."""

import json
from collections.abc import Sequence
from typing import Any

import torch
from matplotlib.figure import Figure

from scriptvit.engine.loop import Loop, Position
from scriptvit.errors import InputError
from scriptvit.progress import Reporter
from scriptvit.storage.files import PathLike, atomic, user_path, write_bytes
from scriptvit.storage.job import JobFolder, JobKind
from scriptvit.storage.results import ResultFormat, digest
from scriptvit.storage.tensors import Weights, read_tagged

FORMAT, VERSION = "scriptvit-run", 1
RUN = JobKind(
    "run",
    ResultFormat(FORMAT, VERSION),
    "run.json",
    working=("state.pt", "model.pt", "metrics.jsonl", "losses.png", "specimen.png", "skipped.txt"),
    cure="repeat its command to resume it, or choose another --out, with --init to start from its model.pt",
)


class RunFolder(JobFolder):
    """A job that goes on from one file, `state.pt`, and not from shards."""

    def __init__(self, path: PathLike) -> None:
        super().__init__(path, RUN)
        self._state_seen = self._state_identity()

    def _binding_settings(self) -> dict[str, Any]:
        """A run that has saved no state binds no rerun, and a model that no state goes with is never replaced."""
        record = self.record()
        if (self.path / "state.pt").exists():
            return {"trains": "generator"} | record.get("settings", {})
        if (self.path / "model.pt").exists() and not record.get("starting"):
            raise InputError(
                f"{self.path} holds a trained model.pt, and no state.pt to go on from:"
                " choose another --out, with --init to start from that model."
            )
        return {}

    def _state_identity(self) -> tuple[int, int] | None:
        """A value that changes whenever the state is saved."""
        if not (state := self.path / "state.pt").exists():
            return None
        return (status := state.stat()).st_ino, status.st_mtime_ns

    def data_rules(self, present: int) -> int:
        """A run goes on reading its data by the version of the rules that it began with. Version 1 recorded none."""
        began = self.record().get("settings") if (self.path / "state.pt").exists() else None
        return began.get("data_rules", 1) if began else present

    def start_digest(self, init: PathLike | None) -> str | None:
        """The hash of the checkpoint that a run starts from, which the run must not replace."""
        if init is None:
            return None
        path = user_path(init)
        if path.resolve() == (self.path / "model.pt").resolve():
            raise InputError(f"This run would replace {init}, which it starts from: choose another --out.")
        return digest(path)

    def resume(self, networks: torch.nn.Module, reporter: Reporter) -> Position | None:
        """Load the state into `networks`, if there is one."""
        self._state_seen = self._state_identity()
        if self._state_seen is None:
            return None
        stored = read_tagged(self.path / "state.pt", FORMAT, VERSION, "training state")
        networks.load_state_dict(stored["weights"])
        reporter.say(f"Going on from step {stored['position']['steps']:,}.")
        return Position(**stored["position"])

    def run(self, loop: Loop, settings: dict[str, Any], skipped: Sequence[str], reporter: Reporter) -> None:
        """Record the run and take it to its end. A signal saves it and raises KeyboardInterrupt."""
        team, model = loop.team, self.path / "model.pt"
        with self, team.catching_signals():
            team.lead(lambda: self._begin(settings, skipped))
            if loop.at.phase >= len(loop.phases) and model.exists():
                return reporter.say(f"The run is complete already. The checkpoint is {model}")
            loop.save(False)
            team.lead(lambda: self.write_record({"settings": settings}))
            finished = loop.run()
        if not finished:
            reporter.say(f"Stopped at step {loop.at.steps:,} and saved. The same command goes on from here.")
            raise KeyboardInterrupt(team.signalled)
        reporter.say(f"Trained for {loop.at.steps:,} steps. The checkpoint is {model}")

    def _begin(self, settings: dict[str, Any], skipped: Sequence[str]) -> None:
        self.begin(settings)
        if self._state_identity() != self._state_seen:
            raise InputError(f"Another command trained in {self.path} while this one started: run this one again.")
        if self._state_seen is None:
            # The first model.pt is saved before the first state. It is untrained, so after a kill it may be replaced.
            self.write_record({"settings": settings, "starting": True})
        if skipped:
            write_bytes(self.path / "skipped.txt", "".join(f"{line}\n" for line in skipped).encode(errors="replace"))

    def save_state(self, weights: Weights, position: Position) -> None:
        with atomic(self.path / "state.pt") as file:
            torch.save({"format": FORMAT, "version": VERSION, "weights": weights, "position": vars(position)}, file)
        write_bytes(self.path / "metrics.jsonl", "".join(json.dumps(row) + "\n" for row in position.log).encode())

    def draw_losses(self, log: list[dict[str, Any]]) -> None:
        curves: dict[str, list[tuple[int, float]]] = {}
        for row in log:
            for name in (name for name in row if name not in ("phase", "step", "seconds")):
                curves.setdefault(f"{row['phase']}: {name}", []).append((row["step"], row[name]))
        rows = max(1, -(-len(curves) // 4))
        figure = Figure((12, 2.2 * rows))
        figure.subplots_adjust(0.05, 0.25 / rows, 0.99, 1 - 0.15 / rows, 0.25, 0.55)
        for number, (title, points) in enumerate(curves.items(), 1):
            axes = figure.add_subplot(rows, 4, number, title=title, xlabel="step")
            axes.plot(*zip(*points), linewidth=1, marker="." if len(points) < 20 else "")
            axes.locator_params(nbins=4)
        with atomic(self.path / "losses.png") as file:
            figure.savefig(file, format="png", dpi=90)
