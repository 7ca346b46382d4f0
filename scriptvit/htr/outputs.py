"""A transcript -> the competition's JSON, plain text, ALTO or PAGE, with a record of every symbol beside it."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from scriptvit.data.provenance import DETAILS, FOLDER_RECORD, TRANSCRIPT, Provenance, checksum
from scriptvit.errors import InputError
from scriptvit.htr.symbols import spell
from scriptvit.htr.transcript import ReadLine, Transcript
from scriptvit.htr.xmloutput import page_as_xml
from scriptvit.storage.files import PathLike, not_ours, user_path

SUFFIXES = (".json", ".txt", ".xml")


@dataclass(frozen=True)
class Saved:
    record: Path  # it has each symbol's box, confidence and runners-up, and the lines to check
    written: Transcript  # the lines whose reading is in the output
    kept: int  # how many lines have a person's text there instead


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
    record = out.with_name(out.name + DETAILS) if suffix in SUFFIXES else out / FOLDER_RECORD
    TRANSCRIPT.check_free(record, [out.name] * (suffix in SUFFIXES))
    return record


def save_transcript(transcript: Transcript, out: PathLike, format: str | None = None, replace: bool = False) -> Saved:
    """Text that a person typed in an ALTO or PAGE file goes into XML and plain text in place of the reader's, unless
    `replace` is set. JSON is for scoring and submitting, so it holds the reader's own reading of every line."""
    record, suffix = check_free(out := user_path(out), format), out.suffix.lower()
    written = [line for line in transcript.lines if replace or suffix == ".json" or not line.typed]
    pages, chosen = transcript.pages(), set(written)
    if suffix == ".json":
        files = {out.name: _json(written)}
    elif suffix == ".txt":
        files = {out.name: _plain_text(pages, chosen)}
    elif suffix == ".xml" and len(pages) > 1:
        raise InputError(f"{out} holds one page and there are {len(pages)}: give a folder, with --format alto or page.")
    else:
        names = [out.name if suffix == ".xml" else re.sub(r"[/\\]", "_", lines[0].page) + ".xml" for lines in pages]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise InputError(f"Two pages would be written to {out / twice}: rename one, or transcribe them apart.")
        files = {name: page_as_xml(lines, chosen, format, record.parent) for name, lines in zip(names, pages)}
    about = {
        "to_check": [line.id for line in Transcript(written).to_check()],
        "problems": transcript.problems,
        "lines": {
            line.id: _details(line) | ({} if line in chosen else {"kept": line.typed}) for line in transcript.lines
        },
        "provenance": {name: provenance.as_json() for name, (_, provenance) in files.items()},
    }
    TRANSCRIPT.write(record, about, {name: content for name, (content, _) in files.items()})
    return Saved(record, Transcript(written), sum(len(provenance.kept) for _, provenance in files.values()))


def _details(line: ReadLine) -> dict:
    return {
        "text": line.text,
        "confidence": round(line.confidence, 4),
        "polygon": line.polygon.round().astype(int),
        "symbols": [vars(symbol) | {"confidence": round(symbol.confidence, 4)} for symbol in line.symbols],
    }


def _json(lines: list[ReadLine]) -> tuple[bytes, Provenance]:
    listed = {line.id: spell(line.names, True) for line in lines}
    provenance = Provenance(frozenset(checksum(*pair) for pair in listed.items()), named=True)
    return json.dumps(listed, indent=1, ensure_ascii=False).encode(errors="replace"), provenance


def _plain_text(pages: list[list[ReadLine]], chosen: set[ReadLine]) -> tuple[bytes, Provenance]:
    rows: list[tuple[str, str, bool]] = []  # each line's ID, its text, and whether that is the reader's
    for lines in pages:
        if (xml := lines[0].xml) is None:
            rows += [(line.id, line.text, True) for line in lines]
            continue
        read = {line.marked: line for line in lines}
        for marked in xml.markup.lines:
            line = read.get(marked)
            name = line.id if line else f"{lines[0].page}_{marked.id}"
            if line in chosen:
                rows.append((name, line.text, True))
            elif xml.is_typed(marked):
                rows.append((name, " ".join(marked.text.split()), False))
    guesses = frozenset(checksum(name, text) for name, text, guessed in rows if guessed)
    kept = frozenset(name for name, _, guessed in rows if not guessed)
    named = pages[0][0].named if guesses else None
    content = "".join(f"{text}\n" for _, text, _ in rows).encode(errors="replace")
    return content, Provenance(guesses, kept, named, order=tuple(name for name, *_ in rows))
