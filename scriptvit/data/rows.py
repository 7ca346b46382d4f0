"""The layouts that `--data` reads, each as a stream of rows."""

__lazy_modules__ = ["pyarrow", "pyarrow.parquet"]

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from scriptvit.errors import InputError
from scriptvit.intake import image_files
from scriptvit.intake.transcriptions import listed_name, read_transcriptions, texts_of
from scriptvit.storage.files import PathLike, read_text

COLUMNS = {
    "image": ("image", "path", "file", "filename", "file_name", "image_path"),
    "text": ("text", "transcription", "label", "word"),
    "writer": ("writer", "writer_id", "author"),
}


@dataclass(frozen=True)
class Row:
    """One word as its source lists it. What the source leaves out is empty."""

    name: str
    image: Path | bytes | None
    text: str
    writer: str
    page: str = ""


def read_rows(source: PathLike) -> Iterator[Row]:
    """IAM as downloaded, parquet, a CSV or TSV, or folders of writers with `transcriptions.json`."""
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist: check the path.")
    if path.is_dir():
        if listing := next((p for p in (path / "ascii/words.txt", path / "words.txt") if p.is_file()), None):
            return _iam(path, listing)
        return _folders(path)
    if path.suffix.lower() == ".parquet":
        return _parquet(path)
    if path.suffix.lower() in (".csv", ".tsv"):
        return _table(path)
    raise InputError(f"{path} is not a data set: give a .parquet, .csv or .tsv file, or a folder of writers.")


def _find_columns(header: list[str]) -> dict[str, int]:
    names = [name.strip().lower().replace(" ", "_") for name in header]
    wanted = COLUMNS | {"page": ("page",), "id": ("id",)}
    found = {key: next((names.index(n) for n in aliases if n in names), None) for key, aliases in wanted.items()}
    return {key: position for key, position in found.items() if position is not None}


def _no_columns(path: Path) -> InputError:
    return InputError(f"{path} lacks a column: its header must name image, text and writer.")


def _beside(folder: Path, relative: str) -> Path:
    return folder / relative.strip().replace("\\", "/")


def _parquet(path: Path) -> Iterator[Row]:
    try:
        file = pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20)
        header = file.schema_arrow.names
        columns = {key: header[position] for key, position in _find_columns(header).items()}
        if not COLUMNS.keys() <= columns.keys():
            raise _no_columns(path)
        batches = file.iter_batches(1024, columns=list(columns.values()))
        for number, record in enumerate((record for batch in batches for record in batch.to_pylist()), 1):
            image = record[columns["image"]]
            if isinstance(image, dict):  # as Hugging Face data sets store images
                image = image.get("bytes") or image.get("path")
            cell = {k: "" if record[c] is None else str(record[c]) for k, c in columns.items() if k != "image"}
            name = f"{path.name} {cell.get('id') or f'row {number}'}"
            image = _beside(path.parent, image) if isinstance(image, str) else image
            yield Row(name, image, cell["text"], cell["writer"], cell.get("page", ""))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is broken or is not parquet: get a fresh copy.") from error


def _table(path: Path) -> Iterator[Row]:
    content = read_text(path)
    lines = io.StringIO(content, newline="")
    # The header is the first line that names the three columns, and the separator is the one under which it does.
    for start, line in zip(range(1, 21), lines):  # noqa: B007
        headers = {
            mark: next(csv.reader([line[:10000]], delimiter=mark, skipinitialspace=True), []) for mark in ",\t;|"
        }
        if mark := next((m for m, cells in headers.items() if COLUMNS.keys() <= _find_columns(cells).keys()), None):
            break
    else:
        raise _no_columns(path)
    columns = _find_columns(headers[mark])
    for number, line in enumerate(lines, start + 1):
        cells = _cells(line, mark)
        if not any(cell.strip() for cell in cells) or cells == headers[mark]:
            continue
        if any(cell.strip() for cell in cells[len(headers[mark]) :]):
            raise InputError(f"{path} line {number} has more cells than the header: quote a text that holds {mark!r}.")
        cell = {key: cells[position].strip() if position < len(cells) else "" for key, position in columns.items()}
        image = _beside(path.parent, cell["image"]) if cell["image"] else None
        yield Row(f"{path.name} line {number}", image, cell["text"], cell["writer"], cell.get("page", ""))


def _cells(line: str, mark: str) -> list[str]:
    """A word's text has no line break, so a quote that does not close on its line is part of the text."""
    try:
        return next(csv.reader([line.rstrip("\r\n ")], delimiter=mark, skipinitialspace=True, strict=True), [])
    except csv.Error:
        return line.rstrip("\r\n").split(mark)


def writer_folders(root: Path) -> list[Path]:
    return [p for p in sorted(root.iterdir()) if p.is_dir() and p.name[0] != "." and p.name != "__MACOSX"]


def _folders(root: Path) -> Iterator[Row]:
    """`root/<writer>/<image>`, or one writer's folder. The texts lie in `root`, in a writer's folder, or above it."""
    folders = writer_folders(root)
    images = {listed_name(str(p.relative_to(root))): p for folder in (root, *folders) for p in image_files(folder)}
    texts = read_transcriptions(root)
    if not texts and not folders:
        texts = dict(zip(images, texts_of(list(images.values()))))
    for folder in folders:
        texts |= {listed_name(f"{folder.name}/{name}"): text for name, text in read_transcriptions(folder).items()}
    for name in sorted({*texts, *images}):
        parts = Path(name).parts[-2:] if Path(name).is_absolute() else Path(name).parts
        writer = parts[0] if len(parts) > 1 else root.resolve().name
        yield Row(name, images.get(name, root / name), texts.get(name, ""), writer)


def _iam(root: Path, listing: Path) -> Iterator[Row]:
    def records(path: Path) -> Iterator[list[str]]:
        return (line.split() for line in read_text(path).splitlines() if line.strip() and line[0] != "#")

    if not (forms := listing.with_name("forms.txt")).is_file():
        raise InputError(f"{forms} is missing, and it names the writers: unpack IAM's ascii.tgz there.")
    writers = {fields[0]: fields[1] for fields in records(forms) if len(fields) > 1}
    images = root / "words" if (root / "words").is_dir() else root
    for name, *fields in records(listing):
        form = name.rsplit("-", 2)[0]
        # The header lists a count of components before the box, which the download's rows lack.
        text = fields[8:] if len(fields) > 8 and fields[6].lstrip("-").isdigit() else fields[7:]
        image = images / form.split("-")[0] / form / f"{name}.png"
        yield Row(name, image, " ".join(text), writers.get(form, ""), form)
