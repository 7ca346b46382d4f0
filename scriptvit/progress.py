"""Progress on the terminal, and plain lines where the output is a log file."""

import time
from collections.abc import Iterable, Iterator, Sequence, Sized
from pathlib import Path
from typing import Self, TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn

T = TypeVar("T")
LINE_SECONDS, NAMED = 30, 5


class Reporter:
    def __init__(self, quiet: bool = False) -> None:
        self.console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True)
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
        hidden = quiet or not (self.console.is_terminal or self.console.is_jupyter)
        self.bars = Progress(*columns, TimeRemainingColumn(), console=self.console, transient=True, disable=hidden)
        self._task: TaskID | None = None
        self._first, self._said = (0.0, 0.0), time.monotonic()

    def __enter__(self) -> Self:
        self.bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.bars.stop()

    def say(self, line: str) -> None:
        self.console.print(line)

    def skipped(self, reasons: Sequence[str], listed_in: Path | None = None) -> None:
        if reasons:
            self.say(f"Skipped {len(reasons):,} rows{f'; all are named in {listed_in}' if listed_in else ''}:")
            for reason in reasons[:NAMED] if listed_in else reasons:
                self.say(f"  {reason}")

    def show(self, label: str, done: float) -> None:
        """Move the bar to `done`, from 0 to 1."""
        now = time.monotonic()
        if self._task is None:
            self._task, self._first = self.bars.add_task(label, total=1), (now, done)
        self.bars.update(self._task, description=label, completed=done)
        if self.bars.disable and now - self._said > LINE_SECONDS and done > self._first[1]:
            self._said = now
            left = (now - self._first[0]) * (1 - done) / (done - self._first[1])
            self.say(f"{label}: {done:.0%}, {left / 60:.1f} min left")

    def along(self, items: Iterable[T], label: str, start: float, step: float) -> Iterator[T]:
        """Move the bar from `start` by `step` for each of `items`."""
        for number, item in enumerate(items):
            self.show(label, start + number * step)
            yield item

    def track(self, items: Iterable[T], label: str) -> Iterator[T]:
        """Show a bar of its own for as long as `items` last."""
        if not isinstance(items, Sized):
            self._task = self.bars.add_task(label, total=None)
        for number, item in enumerate(items):
            if isinstance(items, Sized):
                self.show(label, number / len(items))
            yield item
        if self._task is not None:
            self.bars.remove_task(self._task)
        self._task = None
