"""CSV, TSV and parquet files of words, as a stream of records."""

__lazy_modules__ = ["pyarrow", "pyarrow.parquet"]

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from scriptvit.errors import InputError
from scriptvit.storage.files import read_text

NEEDED = {
    "image": ("image", "path", "file", "filename", "file_name", "image_path"),
    "text": ("text", "transcription", "label", "word"),
    "writer": ("writer", "writer_id", "author"),
}
OPTIONAL = {"page": ("page",), "id": ("id",), "split": ("split",)}
SEPARATORS = ",\t;|"
HEADER_WITHIN = 20  # lines; a title or notes may stand above it


@dataclass(frozen=True)
class Record:
    """One row of a table, or the reason why it cannot be read."""

    name: str
    image: Path | bytes | None = None
    cells: dict[str, str] = field(default_factory=dict)  # by the keys of `NEEDED` and `OPTIONAL`
    problem: str = ""


def parquet_records(path: Path) -> Iterator[Record]:
    try:
        file = pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20)
        header = file.schema_arrow.names
        columns = {key: header[position] for key, position in _find_columns(header, path).items()}
        batches = file.iter_batches(1024, columns=list(columns.values()))
        for number, record in enumerate((record for batch in batches for record in batch.to_pylist()), 1):
            image = record[columns["image"]]
            if isinstance(image, dict):  # as Hugging Face data sets store images
                image = image.get("bytes") or image.get("path")
            cells = {k: "" if record[c] is None else str(record[c]) for k, c in columns.items() if k != "image"}
            name = f"{path.name} {cells.get('id') or f'row {number}'}"
            yield Record(name, _beside(path, image) if isinstance(image, str) else image, cells)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is broken or is not parquet: get a fresh copy.") from error


def csv_records(path: Path) -> Iterator[Record]:
    """The header is the first line that names an image, a text and a writer. Blank rows are passed over."""
    lines = io.StringIO(read_text(path), newline="").readlines()
    start = next((n for n, line in enumerate(lines[:HEADER_WITHIN]) if _names_columns(line)), None)
    if start is None:
        raise _no_columns(path)
    try:
        separator = csv.Sniffer().sniff(lines[start], SEPARATORS).delimiter
        header = next(csv.reader(lines[start : start + 1], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{path} has another separator: use commas, tabs, semicolons or bars.") from error
    columns = _find_columns(header, path)
    for number, cells in _rows(lines, start + 1, separator):
        name = f"{path.name} line {number}"
        if cells is None:
            yield Record(name, problem=f'{name} has a stray quote: write the text "so as """so".')
        elif not any(cell.strip() for cell in cells) or cells == header:
            continue
        elif len(cells) > len(header):
            yield Record(name, problem=f"{name} has more cells than the header: quote a text that holds {separator!r}.")
        else:
            own = {key: cells[position].strip() if position < len(cells) else "" for key, position in columns.items()}
            own["text"] = re.sub(r"\s*[\r\n]\s*", " ", own["text"])
            yield Record(name, _beside(path, own.pop("image")), own)


def _rows(lines: list[str], start: int, separator: str) -> Iterator[tuple[int, list[str] | None]]:
    """-> the number of each row's first line, and its cells; None for a line whose quotes do not pair.

    A quote that never closes would take in the rows after it, so reading starts again on the next line.
    """
    while start < len(lines):
        rest = (lines[number].rstrip("\r\n ") + "\n" for number in range(start, len(lines)))
        reader, first = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True), start
        try:
            for cells in reader:
                if _holds_rows(cells, separator):
                    break
                yield start + 1, cells
                start = first + reader.line_num
            else:
                return
        except csv.Error:
            pass
        yield start + 1, None
        start += 1


def _holds_rows(cells: list[str], separator: str) -> bool:
    """Whether one row's opening quote has paired with a later row's closing one, as in `"Dear` and then `reader"`."""
    return any("\n" in cell and cell.count(separator) >= len(cells) - 1 > 0 for cell in cells)


def _names_columns(line: str) -> bool:
    words = set(re.findall(r"\w+", line.lower()))
    return all(not words.isdisjoint(names) for names in NEEDED.values())


def _find_columns(header: list[str], path: Path) -> dict[str, int]:
    names = [name.strip().lower().replace(" ", "_") for name in header]
    wanted = (NEEDED | OPTIONAL).items()
    found = {key: next((names.index(name) for name in aliases if name in names), None) for key, aliases in wanted}
    if any(found[key] is None for key in NEEDED):
        raise _no_columns(path)
    return {key: position for key, position in found.items() if position is not None}


def _no_columns(path: Path) -> InputError:
    return InputError(f"{path} lacks a column: its header must name image, text and writer.")


def _beside(table: Path, relative: str) -> Path | None:
    return table.parent / relative.strip().replace("\\", "/") if relative.strip() else None
