"""A run's folder: the state that a rerun goes on from, and the record of the run."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from matplotlib.figure import Figure

from scriptvit.engine.loop import Loop, Position
from scriptvit.errors import InputError
from scriptvit.progress import Reporter
from scriptvit.storage.files import PathLike, atomic, not_ours, read_text, remove_drafts, write_bytes
from scriptvit.storage.results import changed_settings, digest
from scriptvit.storage.tensors import Weights, read_tagged

FORMAT, VERSION = "scriptvit-run", 1
FILES = ("run.json", "state.pt", "model.pt", "metrics.jsonl", "losses.png", "specimen.png", "skipped.txt")


class RunFolder:
    def __init__(self, path: Path) -> None:
        """Refuses a folder in which we would replace something that is not a run's."""
        self.path = path
        self.settings: dict[str, Any] | None = None
        if path.exists() and not path.is_dir():
            raise not_ours(path)
        if taken := next((path / name for name in FILES if (path / name).exists()), None):
            try:
                record = json.loads(read_text(path / "run.json"))
                ours, version, self.settings = record["format"] == FORMAT, int(record["version"]), record["settings"]
            except (ValueError, KeyError, TypeError):
                raise not_ours(taken) from None
            if not ours:
                raise not_ours(taken)
            if version > VERSION:
                raise InputError(f"{path} has format version {version}, newer than this program: upgrade ssaa.")

    def check(self, settings: dict[str, Any]) -> None:
        """A rerun must ask for what the first run asked for."""
        if self.settings is None or not (self.path / "state.pt").exists():
            return
        if changed := changed_settings({"trains": "generator"} | self.settings, settings):
            raise InputError(
                f"{self.path} holds a run that differs in {changed}: repeat its command to resume it,"
                " or choose another --out, with --init to start from its model.pt."
            )

    def start_digest(self, init: PathLike | None) -> str | None:
        """The hash of the checkpoint that a run starts from, which the run must not replace."""
        if init is None:
            return None
        path = Path(init).expanduser()
        if path.resolve() == (self.path / "model.pt").resolve():
            raise InputError(f"This run would replace {init}, which it starts from: choose another --out.")
        return digest(path)

    def resume(self, networks: torch.nn.Module, reporter: Reporter) -> Position | None:
        """Load the state into `networks`, if there is one."""
        if not (self.path / "state.pt").exists():
            return None
        stored = read_tagged(self.path / "state.pt", FORMAT, VERSION, "training state")
        networks.load_state_dict(stored["weights"])
        reporter.say(f"Going on from step {stored['position']['steps']:,}.")
        return Position(**stored["position"])

    def run(self, loop: Loop, settings: dict[str, Any], skipped: Sequence[str], reporter: Reporter) -> None:
        """Record the run and take it to its end. A signal saves it and raises KeyboardInterrupt."""
        team = loop.team
        with team.catching_signals():
            team.lead(lambda: self._begin(settings, skipped))
            loop.save(False)
            finished = loop.run()
        if not finished:
            reporter.say(f"Stopped at step {loop.at.steps:,} and saved. The same command goes on from here.")
            raise KeyboardInterrupt(team.signalled)
        reporter.say(f"Trained for {loop.at.steps:,} steps. The checkpoint is {self.path / 'model.pt'}")

    def _begin(self, settings: dict[str, Any], skipped: Sequence[str]) -> None:
        record = {"format": FORMAT, "version": VERSION, "settings": settings}
        write_bytes(self.path / "run.json", json.dumps(record, indent=1).encode())
        if skipped:
            write_bytes(self.path / "skipped.txt", "".join(f"{line}\n" for line in skipped).encode(errors="replace"))
        remove_drafts(self.path)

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
