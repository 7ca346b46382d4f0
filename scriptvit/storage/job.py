"""The folder of a long job: a training run, a report or a synthetic data set.

Its record says which kind of job owns it, and with which settings. A lock keeps a second job out while one runs. Work
is saved in shards, each written whole, so that the same command goes on after a stop.
"""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from scriptvit.errors import InputError
from scriptvit.storage.files import PathLike, cannot_write, not_ours, remove_drafts, user_path
from scriptvit.storage.results import ResultFormat, changed_settings

LOCK = ".scriptvit.lock"


@dataclass(frozen=True)
class JobKind:
    noun: str  # what messages call it
    format: ResultFormat
    record: str
    results: tuple[str, ...] = ()  # files that are written at the end, and that the record lists by their hashes
    working: tuple[str, ...] = ()  # patterns for what the job writes as it goes; without the record, none may match
    shards: str = "parts/{:06}"  # the path of a shard, by its number
    cure: str = "choose another --out"  # for a rerun with other settings


class JobFolder:
    """Inside `with`, one process calls `begin` to take the folder, and holds it until the block ends."""

    def __init__(self, path: PathLike, kind: JobKind) -> None:
        """Refuses a folder in which this kind of job would replace someone else's file."""
        self.path, self.kind, self._held = user_path(path), kind, ExitStack()
        self._check_owner()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def record(self) -> dict[str, Any]:
        """The record as it now is on the disk; empty where no job has begun."""
        path = self.path / self.kind.record
        return self.kind.format.read(path) if path.exists() else {}

    def _check_owner(self) -> None:
        kind, path = self.kind, self.path / self.kind.record
        kind.format.check_free(path, list(kind.results))
        taken = next((found for pattern in kind.working for found in self.path.glob(pattern)), None)
        if record := self.record():
            taken = None if isinstance(record.get("settings"), dict) else path
        if taken:
            raise not_ours(taken)

    def check(self, settings: Mapping[str, Any]) -> None:
        """A rerun must ask for what the first run asked for."""
        if changed := changed_settings(self._binding_settings(), settings):
            raise InputError(f"{self.path} holds a {self.kind.noun} that differs in {changed}: {self.kind.cure}.")

    def _binding_settings(self) -> dict[str, Any]:
        return self.record().get("settings", {})

    def begin(self, settings: Mapping[str, Any]) -> None:
        """Lock the folder, check it again now that no other job can change it, and record a new job's settings."""
        try:
            # The system frees this lock when its process ends, however that happens. Its file stays, and means nothing.
            self._held.enter_context(FileLock(self.path / LOCK, blocking=False))
        except Timeout:
            raise InputError(
                f"Another command is writing to {self.path}: wait until it ends, or choose another --out."
            ) from None
        except OSError as error:
            raise cannot_write(self.path, error) from error
        self._check_owner()
        self.check(settings)
        if not self.record():
            self.write_record({"settings": settings})
        for folder in self.path, self.shard(0).parent:
            remove_drafts(folder)

    def shard(self, number: int) -> Path:
        return self.path / self.kind.shards.format(number)

    def is_done(self, number: int) -> bool:
        return self.shard(number).exists()

    def write_record(self, content: dict[str, Any], files: Mapping[str, bytes | Iterable[bytes]] | None = None) -> None:
        """Replace the record, which must hold the `settings`, together with the results."""
        self.kind.format.write(self.path / self.kind.record, content, files or {})
