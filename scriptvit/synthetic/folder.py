"""A synthetic data set's folder: its record, the parts that are done, and the three layouts."""

__lazy_modules__ = ["pyarrow", "pyarrow.parquet"]

import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from scriptvit.errors import InputError
from scriptvit.intake.transcriptions import TRANSCRIPTIONS
from scriptvit.storage.files import atomic, not_ours, read_text, remove_drafts, write_bytes
from scriptvit.storage.results import ResultFormat, changed_settings

FORMAT, RECORD, PARTS = ResultFormat("scriptvit-synthesis", 1), "synthesis.json", ".parts"
LAYOUTS = {"folders": [TRANSCRIPTIONS], "parquet": ["words.parquet"], "pairs": []}


@dataclass(frozen=True)
class Sample:
    name: str  # writer/number.png
    writer: str
    text: str
    png: bytes


def folder_names(writers: Sequence[str]) -> list[str]:
    """A safe folder name for each writer; no two are alike, even where case does not count."""
    names = [re.sub(r"[^\w-]+", "_", writer).strip("_")[:60] or "writer" for writer in writers]
    alike = len({name.casefold() for name in names}) < len(names)
    return [f"{name}-{number}" for number, name in enumerate(names)] if alike else names


class SyntheticFolder:
    def __init__(self, path: Path, settings: dict[str, Any]) -> None:
        """Refuses a folder that holds anything but this same job."""
        self.path, self.settings, self.layout = path, settings, settings["format"]
        if self.layout not in LAYOUTS:
            raise InputError(f"The format is {self.layout!r}: give {', '.join(LAYOUTS)}.")
        FORMAT.check_free(path / RECORD, LAYOUTS[self.layout])
        self.record = FORMAT.read(path / RECORD) if (path / RECORD).exists() else None
        if self.record and (changed := changed_settings(self.record["settings"], settings)):
            raise InputError(f"{path} holds a data set that differs in {changed}: choose another --out.")
        if not self.record and path.is_dir() and (other := next(path.glob("[!.]*"), None)):
            raise not_ours(other)

    @property
    def finished(self) -> bool:
        return bool(self.record and "images" in self.record)

    def begin(self) -> None:
        FORMAT.write(self.path / RECORD, {"settings": self.settings}, {})
        remove_drafts(self.path / PARTS)

    def part(self, number: int) -> Path:
        return self.path / PARTS / f"{number:07}"

    def note(self, writer: int, usable: bool, problems: list[str]) -> None:
        """Keep how a writer's images read, for whichever process finishes the folder."""
        write_bytes(self.path / PARTS / f"{writer}.note", json.dumps([usable, problems]).encode())

    def notes(self, writers: int) -> tuple[int, list[str]]:
        """-> how many writers are usable, and what could not be read."""
        noted = [json.loads(read_text(self.path / PARTS / f"{writer}.note")) for writer in range(writers)]
        return sum(usable for usable, _ in noted), [problem for _, problems in noted for problem in problems]

    def write(self, number: int, samples: Sequence[Sample]) -> None:
        """The part's own file comes last, so a part that was cut short is written again."""
        if self.layout == "parquet":
            columns = {"id": "name", "writer": "writer", "text": "text", "image": "png"}
            table = pa.table({column: [getattr(s, field) for s in samples] for column, field in columns.items()})
            with atomic(self.part(number)) as file:
                pq.write_table(table, file)
            return
        folder = (self.path / samples[0].name).parent
        draft = self.path / PARTS / f"{number:07}.draft"
        try:
            for made in folder, draft.parent:
                made.mkdir(exist_ok=True)
            for sample in samples:
                files = {sample.name: sample.png}
                if self.layout == "pairs":
                    files[sample.name.replace(".png", ".gt.txt")] = f"{sample.text}\n".encode()
                for name, content in files.items():
                    draft.write_bytes(content)
                    draft.replace(self.path / name)
        except OSError as error:
            raise InputError(f"Cannot write in {folder} ({error.strerror}): make room, and run it again.") from error
        write_bytes(
            self.part(number), json.dumps({s.name: s.text for s in samples}, indent=1, ensure_ascii=False).encode()
        )

    def finish(self, parts: int, about: dict[str, Any]) -> None:
        """Join the parts, one at a time."""
        done = [path for number in range(parts) if (path := self.part(number)).exists()]
        joined = _one_parquet(done) if self.layout == "parquet" else _one_json(done)
        FORMAT.write(
            self.path / RECORD, {"settings": self.settings, **about}, dict.fromkeys(LAYOUTS[self.layout], joined)
        )
        for path in *done, *(self.path / PARTS).glob("*.note"):
            path.unlink()
        if not any((self.path / PARTS).iterdir()):
            (self.path / PARTS).rmdir()


def _one_json(parts: Iterable[Path]) -> Iterator[bytes]:
    for number, part in enumerate(parts):
        yield (b"," if number else b"{") + part.read_bytes()[1:-2]
    yield b"\n}\n"


def _one_parquet(parts: Sequence[Path]) -> Iterator[bytes]:
    class Spout(io.RawIOBase):
        def writable(self) -> bool:
            return True

        def write(self, chunk: Any) -> int:
            chunks.append(bytes(chunk))
            return len(chunk)

    chunks: list[bytes] = []
    with pq.ParquetWriter(Spout(), pq.read_schema(parts[0])) as writer:
        for part in parts:
            writer.write_table(pq.ParquetFile(part).read())
            yield from chunks
            chunks.clear()
    yield from chunks
