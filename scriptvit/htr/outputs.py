"""A transcript -> the competition's JSON, plain text, ALTO or PAGE, with a record of every symbol beside it."""

import json
import re
from pathlib import Path

from scriptvit.errors import InputError
from scriptvit.htr.lines import DETAILS
from scriptvit.htr.markup import Region, filled_in, new_markup, read_markup
from scriptvit.htr.symbols import spell
from scriptvit.htr.transcriber import ReadLine, Transcript
from scriptvit.storage.files import PathLike, not_ours
from scriptvit.storage.results import ResultFormat

FORMAT, SUFFIXES = ResultFormat("scriptvit-transcript", 1), (".json", ".txt", ".xml")


def check_free(out: Path, format: str | None = None) -> Path:
    """Refuse a wrong name, and a file that we did not write or that has been corrected since. -> the record's path."""
    if format not in (None, "alto", "page"):
        raise InputError(f"The format is {format!r}: give alto or page.")
    suffix = out.suffix.lower()
    if suffix != ".xml" and (suffix in SUFFIXES) == bool(format):
        raise InputError(
            f"{out} does not fit: give a .json, .txt or .xml file, or a folder with --format alto or page."
        )
    if suffix in SUFFIXES and out.is_dir():
        raise not_ours(out)
    record = out.with_name(out.name + DETAILS) if suffix in SUFFIXES else out / f"transcript{DETAILS}"
    FORMAT.check_free(record, [out.name] * (suffix in SUFFIXES))
    return record


def save_transcript(transcript: Transcript, out: PathLike, format: str | None = None) -> Path:
    """-> the record, which has each symbol's box, confidence and runners-up, and the lines to check."""
    record, lines = check_free(out := Path(out).expanduser(), format), transcript.lines
    pages: dict[str, list[ReadLine]] = {}
    for line in lines:
        pages.setdefault(line.page, []).append(line)
    if out.suffix.lower() == ".json":
        listed = {line.id: spell(line.names, True) for line in lines}
        files = {out.name: json.dumps(listed, indent=1, ensure_ascii=False).encode(errors="replace")}
    elif out.suffix.lower() == ".txt":
        files = {out.name: "".join(f"{line.text}\n" for line in lines).encode()}
    elif out.suffix.lower() != ".xml":
        files = {re.sub(r"[/\\]", "_", page) + ".xml": _xml(own, format) for page, own in pages.items()}
    elif len(pages) > 1:
        raise InputError(f"{out} holds one page and there are {len(pages)}: give a folder, with --format alto or page.")
    else:
        files = {out.name: _xml(lines, format)}
    details = {
        line.id: {
            "text": line.text,
            "confidence": round(line.confidence, 4),
            "polygon": line.polygon.round().astype(int),
            "symbols": [vars(symbol) | {"confidence": round(symbol.confidence, 4)} for symbol in line.symbols],
        }
        for line in lines
    }
    about = {"to_check": [line.id for line in transcript.to_check()], "problems": transcript.problems, "lines": details}
    FORMAT.write(record, about, files)
    return record


def _xml(lines: list[ReadLine], format: str | None) -> bytes:
    first = lines[0]
    regions = {
        n if not line.markup else line.number: Region(line.id, line.polygon, line.text, line.confidence)
        for n, line in enumerate(lines)
    }
    if first.markup and (markup := read_markup(first.markup)) and format in (None, markup.kind):
        return filled_in(first.markup, regions)
    return new_markup(
        format or "alto", first.image.name if first.image else first.page, first.size, [*regions.values()]
    )
