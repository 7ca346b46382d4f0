"""Which lines of a transcription are a reader's guesses, so that they are never taken for a person's work.

`htr transcribe` notes this in the record beside its output. XML carries the note too, since it is often copied alone.
"""

import hashlib
import json
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from scriptvit.errors import InputError
from scriptvit.storage.results import ResultFormat

TRANSCRIPT = ResultFormat("scriptvit-transcript", 1)
DETAILS = ".details.json"
FOLDER_RECORD = f"transcript{DETAILS}"
ANY_LINE = ""  # in place of an ID, where a record of version 0.2 does not say which line of the file a guess became


def checksum(line: str, text: str) -> str:
    """Of a line's ID and its text, however an editor spaces or composes that."""
    plain = " ".join(unicodedata.normalize("NFD", text).split())
    return hashlib.sha256(f"{line}\n{plain}".encode(errors="replace")).hexdigest()[:10]


@dataclass(frozen=True)
class Provenance:
    guesses: frozenset[str] = frozenset()  # the checksum of each line that the reader wrote
    kept: frozenset[str] = frozenset()  # the IDs of the lines whose text was there before
    named: bool | None = None  # whether the guesses are names between spaces, if that is known
    image: str = ""  # the path from an XML file to its image, as a URL spells it
    order: tuple[str, ...] = field(default=())  # the IDs of a plain text file's lines

    def is_guess(self, line: str, text: str) -> bool:
        return bool(self.guesses) and not self.guesses.isdisjoint((checksum(line, text), checksum(ANY_LINE, text)))

    def as_json(self) -> dict[str, Any]:
        values = vars(self) | {"guesses": sorted(self.guesses), "kept": sorted(self.kept), "order": list(self.order)}
        return {name: value for name, value in values.items() if value or value is False}

    @classmethod
    def from_json(cls, stored: Any) -> "Provenance | None":
        """None if it is not a note of ours."""
        try:
            guesses, kept, order = (tuple(map(str, stored.get(name, ()))) for name in ("guesses", "kept", "order"))
            return cls(frozenset(guesses), frozenset(kept), stored.get("named"), str(stored.get("image", "")), order)
        except (AttributeError, TypeError):
            return None

    @classmethod
    def from_text(cls, text: str) -> "Provenance | None":
        try:
            return cls.from_json(json.loads(text))
        except (ValueError, RecursionError):
            return None


def recorded(path: Path) -> Provenance | None:
    """What the record beside a file says of it. None if `htr transcribe` did not write the file."""
    for record in path.with_name(path.name + DETAILS), path.with_name(FOLDER_RECORD):
        if record.is_file() and (found := _notes(record, record.stat().st_mtime_ns).get(path.name)):
            return found
    return None


@lru_cache(maxsize=4)  # one record serves all the files of a folder, and can be large
def _notes(record: Path, _modified: int) -> dict[str, Provenance | None]:
    stored = TRANSCRIPT.read(record)
    try:
        if "provenance" in stored:
            return {name: Provenance.from_json(note) for name, note in stored["provenance"].items()}
        # Version 0.2 replaced every line, so any text that it lists is a guess.
        lines = [(line["text"], " ".join(s["name"] for s in line["symbols"])) for line in stored["lines"].values()]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{record} is broken: remove it, or transcribe the files again.") from error
    guesses = frozenset(checksum(ANY_LINE, text) for spellings in lines for text in spellings)
    named = all(text == names for text, names in lines)
    return {
        name: Provenance(guesses, named=named or name.lower().endswith(".json"), order=tuple(stored["lines"]))
        for name in stored["files"]
    }
