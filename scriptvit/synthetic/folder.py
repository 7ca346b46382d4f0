"""A synthetic data set's folder: the three layouts, written shard by shard."""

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
from scriptvit.storage.files import PathLike, atomic, cannot_write, read_text, write_bytes
from scriptvit.storage.job import JobFolder, JobKind
from scriptvit.storage.results import ResultFormat

FORMAT, RECORD, PARTS = ResultFormat("scriptvit-synthesis", 1), "synthesis.json", ".parts"
LAYOUTS = {"folders": (TRANSCRIPTIONS,), "parquet": ("words.parquet",), "pairs": ()}  # and their results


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


def synthesis_folder(path: PathLike, settings: dict[str, Any]) -> JobFolder:
    """Refuses a folder that holds anything but this same job."""
    if (layout := settings["format"]) not in LAYOUTS:
        raise InputError(f"The format is {layout!r}: give {', '.join(LAYOUTS)}.")
    folder = JobFolder(path, JobKind("data set", FORMAT, RECORD, LAYOUTS[layout], ("[!.]*",), PARTS + "/{:07}"))
    folder.check(settings)
    return folder


def write_note(folder: JobFolder, writer: int, usable: bool, problems: list[str]) -> None:
    """Keep how a writer's images read, for whichever process finishes the folder."""
    write_bytes(folder.path / PARTS / f"{writer}.note", json.dumps([usable, problems]).encode())


def read_notes(folder: JobFolder, writers: int) -> tuple[int, list[str]]:
    """-> how many writers are usable, and what could not be read."""
    noted = [json.loads(read_text(folder.path / PARTS / f"{writer}.note")) for writer in range(writers)]
    return sum(usable for usable, _ in noted), [problem for _, problems in noted for problem in problems]


def write_shard(folder: JobFolder, layout: str, number: int, samples: Sequence[Sample]) -> None:
    """The shard's own file comes last, so a shard that was cut short is written again."""
    shard = folder.shard(number)
    if layout == "parquet":
        columns = {"id": "name", "writer": "writer", "text": "text", "image": "png"}
        table = pa.table({column: [getattr(s, field) for s in samples] for column, field in columns.items()})
        with atomic(shard) as file:
            pq.write_table(table, file)
        return
    images, draft = (folder.path / samples[0].name).parent, shard.with_suffix(".draft")
    try:
        for made in images, draft.parent:
            made.mkdir(exist_ok=True)
        for sample in samples:
            files = {sample.name: sample.png}
            if layout == "pairs":
                files[sample.name.replace(".png", ".gt.txt")] = f"{sample.text}\n".encode()
            for name, content in files.items():
                draft.write_bytes(content)
                draft.replace(folder.path / name)
    except OSError as error:
        raise cannot_write(images, error) from error
    write_bytes(shard, json.dumps({s.name: s.text for s in samples}, indent=1, ensure_ascii=False).encode())


def join_shards(folder: JobFolder, count: int, record: dict[str, Any]) -> None:
    """Write the results and the final `record`, reading one shard at a time, and then delete the shards."""
    done = [folder.shard(number) for number in range(count) if folder.is_done(number)]
    joined = _one_parquet(done) if record["settings"]["format"] == "parquet" else _one_json(done)
    folder.write_record(record, dict.fromkeys(folder.kind.results, joined))
    for path in *done, *(folder.path / PARTS).glob("*.note"):
        path.unlink()
    if not any((folder.path / PARTS).iterdir()):
        (folder.path / PARTS).rmdir()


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
