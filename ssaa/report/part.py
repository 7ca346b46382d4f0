"""One writer by some texts: the piece of a report that is written whole, and that a rerun does not repeat."""

import io
import json
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from scriptvit.errors import InputError
from scriptvit.storage.files import atomic
from ssaa.explanation import Explanation
from ssaa.storage import as_npz, pack_words
from ssaa.whereabouts import PLACES, ZONES

HIGH, RIM, WIDEST = 56, 6, 1500
EVIDENCE = {"evidence": "Float64", "supported": "boolean", "change": "Float64", "random_change": "Float64"}


@dataclass(frozen=True)
class Job:
    id: int
    line: int  # in the texts, from 1
    text: str
    tested: bool
    pictured: bool


@dataclass(frozen=True)
class Part:
    """A zip of two tables, the sums for the summary, the references, and pictures of some explanations."""

    path: Path

    def write(self, writer: str, done: Iterable[tuple[Job, Explanation]], problems: list[str]) -> None:
        rows, strokes, files = [], [], dict[str, bytes]()
        sums: dict[str, Any] = {
            "writer": writer,
            "problems": problems,
            "pictured": [],
            "letters": {},
            "entropy": 0,
            "same": 0,
        }
        for job, result in done:
            rows.append(
                {"id": job.id, "writer": writer, "line": job.line, "text": job.text} | _measure(result, job, sums)
            )
            strokes.append(result.strokes)
            if job.pictured:
                sums["pictured"].append(job.id)
                files[f"{job.id}.webp"] = _picture(result)
            if len(rows) == 1:
                arrays, sums["images"] = pack_words(result.images)
                files["references.npz"] = as_npz(arrays)
        if rows:
            table = pd.DataFrame(rows).astype(EVIDENCE)
            owners = table[["id", "writer", "text"]].loc[table.index.repeat(table.strokes)].reset_index(drop=True)
            files["explanations"] = table.to_parquet(index=False)
            files["strokes"] = pd.concat([owners, pd.concat(strokes, ignore_index=True)], axis=1).to_parquet(
                index=False
            )
        with atomic(self.path) as file, zipfile.ZipFile(file, "w") as archive:
            for name, content in (files | {"sums": json.dumps(sums, default=np.ndarray.tolist).encode()}).items():
                archive.writestr(zipfile.ZipInfo(name), content)

    def read(self, name: str) -> bytes:
        try:
            with zipfile.ZipFile(self.path) as archive:
                return archive.read(name)
        except (OSError, zipfile.BadZipFile, KeyError) as error:
            raise InputError(f"{self.path} is missing or broken: delete it, and run the report again.") from error

    def sums(self) -> dict[str, Any]:
        return json.loads(self.read("sums"))

    def table(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(io.BytesIO(self.read(name)))


def _measure(result: Explanation, job: Job, sums: dict[str, Any]) -> dict[str, Any]:
    """-> the explanation's row. What has no column is added to `sums`."""
    went, layer, evidence = result.whereabouts, result.settings.layer, result.evidence if job.tested else None
    same = went.same[layer].mean(0)
    sums["entropy"], sums["same"] = sums["entropy"] + went.entropy, sums["same"] + went.same.sum(2)
    sums["zones_by_chance"] = went.zones_by_chance
    for symbol, *values in zip(result.symbols, same, went.same_by_chance, *went.zones[layer].T):
        sums["letters"][symbol] = sums["letters"].get(symbol, 0) + np.array([1, *values])
    return {
        "width": result.generated.shape[1],
        "strokes": len(result.strokes),
        "top_image": result.images[result.shares.argmax()].name,
        "top_image_share": result.shares.max(),
        **{
            f"on_{name}": share
            for name, share in zip((*PLACES, *ZONES), (*went.places[layer], *went.zones[layer].mean(0)))
        },
        "on_same_symbol": same.mean(),
        "same_symbol_by_chance": went.same_by_chance.mean(),
        **dict(
            zip(
                EVIDENCE,
                (evidence.ratio, evidence.supported, evidence.change, evidence.random_change)
                if evidence
                else [None] * 4,
            )
        ),
    }


def _picture(result: Explanation) -> bytes:
    written = Image.fromarray(result.generated)
    written = written.resize((written.width * HIGH // written.height + 1, HIGH), Image.Resampling.BICUBIC)
    first = np.pad(np.asarray(written.convert("RGB")), ((RIM, RIM), (RIM, 16), (0, 0)), constant_values=255)
    parts = [first, np.full((len(first), 2, 3), 150, np.uint8)]
    parts += [np.pad(part, ((0, 0), (10, 0), (0, 0)), constant_values=255) for part in result.pictures(HIGH, RIM)]
    picture = Image.fromarray(np.hstack(parts))
    picture.thumbnail((WIDEST, WIDEST))
    picture.save(buffer := io.BytesIO(), "WEBP", quality=80, method=2)
    return buffer.getvalue()
