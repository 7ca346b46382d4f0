"""A folder of results: some files, and a versioned JSON record that lists them by their hashes."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from scriptvit.errors import InputError
from scriptvit.storage.files import PathLike, atomic, check_writable, not_ours, read_text, user_path


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def changed_settings(earlier: Mapping[str, Any], given: Mapping[str, Any]) -> str:
    """The names of the settings in which a rerun differs from the record of the first run."""
    return ", ".join(name for name, value in json.loads(json.dumps(given)).items() if earlier.get(name, value) != value)


@dataclass(frozen=True)
class ResultFormat:
    name: str
    version: int

    def read(self, record: Path) -> dict[str, Any]:
        stored = self._read_any_version(record)
        self._check_version(record, stored)
        return stored

    def _read_any_version(self, record: Path) -> dict[str, Any]:
        text = read_text(record)
        try:
            stored = json.loads(text)
            stored["version"] = int(stored["version"])
            # Before 0.3.0, a run's record listed no files.
            if stored["format"] == self.name and isinstance(stored.setdefault("files", {}), dict):
                return stored
        except (ValueError, KeyError, TypeError):
            pass
        raise InputError(f"{record} is broken or is not in the format {self.name}: give one that this program wrote.")

    def _check_version(self, record: Path, stored: dict[str, Any]) -> None:
        if stored["version"] > self.version:
            raise InputError(f"{record} has format version {stored['version']}, newer than this program: upgrade ssaa.")

    def check_free(self, record: Path, names: list[str]) -> list[Path]:
        """Refuse to go on if these files cannot be written, or would replace one that is not as we wrote it.

        -> the files beside `record` that are as we wrote them.
        """
        if record.parent.is_file():
            raise not_ours(record.parent)
        check_writable(record)
        listed = {}
        if record.exists():
            try:
                listed = (stored := self._read_any_version(record))["files"]
            except InputError:
                raise not_ours(record) from None
            self._check_version(record, stored)
        paths = {record.parent / Path(name).name: hashed for name, hashed in listed.items()}
        ours = [path for path, hashed in paths.items() if path.is_file() and digest(path) == hashed]
        if taken := next((p for name in names if (p := record.parent / name).exists() and p not in ours), None):
            raise not_ours(taken)
        return ours

    def write(self, record: PathLike, content: dict[str, Any], files: Mapping[str, bytes | Iterable[bytes]]) -> None:
        """Replace an earlier result whole: no file takes its place until every one is written."""
        record = user_path(record)
        earlier = self.check_free(record, list(files))
        with ExitStack() as drafts:
            own = drafts.enter_context(atomic(record))
            hashes = {
                name: _fill(drafts.enter_context(atomic(record.parent / name)), data) for name, data in files.items()
            }
            stored = {"format": self.name, "version": self.version, **content, "files": hashes}
            _fill(own, json.dumps(_plain(stored), indent=1, ensure_ascii=False).encode(errors="replace"))
        for path in earlier:
            if path.name not in files:
                path.unlink()


def _fill(file: BinaryIO, data: bytes | Iterable[bytes]) -> str:
    """-> the hash of what is now on the disk."""
    hashed = hashlib.sha256()
    for chunk in [data] if isinstance(data, bytes) else data:
        file.write(chunk)
        hashed.update(chunk)
    file.flush()
    os.fsync(file.fileno())
    return hashed.hexdigest()


def _plain(value: Any) -> Any:
    """JSON has no NaN and no arrays."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return None if isinstance(value, float) and value - value != 0 else value
