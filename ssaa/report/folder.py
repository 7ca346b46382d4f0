"""A report's folder: its record, its parts, and the files that are made from them."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from scriptvit.errors import InputError
from scriptvit.intake import Word
from scriptvit.storage.files import PathLike, user_path
from scriptvit.storage.job import JobFolder, JobKind
from scriptvit.storage.results import ResultFormat
from ssaa.report.page import page
from ssaa.report.part import Part
from ssaa.settings import Settings
from ssaa.storage import unpack_words
from ssaa.tables import as_csv

FORMAT, RECORD = ResultFormat("ssaa-report", 1), "settings.json"
TABLES = ("explanations", "strokes")
FILES = ("report.html", *(f"{name}.{kind}" for name in TABLES for kind in ("csv", "parquet")))
REPORT = JobKind("report", FORMAT, RECORD, results=FILES, working=("parts",), shards="parts/{:06}.zip")


@dataclass(frozen=True, repr=False)
class Report:
    """A finished report. Its tables are read when they are asked for."""

    folder: Path
    about: dict[str, Any]

    @classmethod
    def load(cls, folder: PathLike) -> "Report":
        folder = user_path(folder)
        if "explanations" not in (stored := FORMAT.read(folder / RECORD)):
            raise InputError(f"The report in {folder} is not finished: run its command again.")
        return cls(folder, stored)

    @cached_property
    def explanations(self) -> pd.DataFrame:
        return self._table("explanations")

    @cached_property
    def strokes(self) -> pd.DataFrame:
        return self._table("strokes")

    @property
    def problems(self) -> list[str]:
        return self.about["problems"]

    @property
    def settings(self) -> Settings:
        return Settings(**{name: self.about["settings"][name] for name in vars(Settings())})

    def style(self, writer: str) -> tuple[Word, ...]:
        """The references that this writer's explanations were made from."""
        part = Part(self.folder / REPORT.shards.format(self.about["writers"][writer]))
        with np.load(io.BytesIO(part.read("references.npz")), allow_pickle=False) as arrays:
            return unpack_words(arrays, part.sums()["images"])

    def _table(self, name: str) -> pd.DataFrame:
        try:
            return pd.read_parquet(self.folder / f"{name}.parquet")
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"{self.folder / name}.parquet is missing or broken: run the report again.") from error


def finish_report(
    folder: JobFolder, settings: dict[str, Any], count: int, model: dict[str, Any], problems: list[str]
) -> Report:
    """Join the `count` parts into the tables and the page."""
    sums = [Part(folder.shard(number)).sums() for number in range(count)]
    problems = [*problems, *(problem for own in sums for problem in own["problems"])]
    if not (filled := [number for number, own in enumerate(sums) if "images" in own]):
        raise InputError(f"No writer has a usable image. {problems[0]}")
    parts = [Part(folder.shard(number)) for number in filled]
    table = pd.concat([part.table("explanations").assign(part=n) for n, part in enumerate(parts)], ignore_index=True)
    record = {"settings": settings, "model": model, "explanations": len(table), "problems": problems}
    files: dict = {"report.html": page(record, table, [sums[number] for number in filled], parts)}
    for name in TABLES:
        files |= {f"{name}.csv": _csv(parts, name), f"{name}.parquet": _parquet(parts, name)}
    folder.write_record(record | {"writers": {sums[n]["writer"]: n for n in filled}}, files)
    return Report.load(folder.path)


def _csv(parts: list[Part], name: str) -> Iterator[bytes]:
    return (as_csv(part.table(name), header=number == 0) for number, part in enumerate(parts))


def _parquet(parts: list[Part], name: str) -> Iterator[bytes]:
    # A part without rows does not know its columns' types.
    fullest = max(parts, key=lambda part: pq.read_metadata(io.BytesIO(part.read(name))).num_rows)
    schema = pq.read_schema(io.BytesIO(fullest.read(name)))
    with pq.ParquetWriter(buffer := io.BytesIO(), schema, compression="zstd") as writer:
        for part in parts:
            writer.write_table(pq.read_table(io.BytesIO(part.read(name))).cast(schema))
    yield buffer.getvalue()
