"""`transcriptions.json`, which maps each image's relative path to its text."""

import json
import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from scriptvit.errors import InputError
from scriptvit.storage.files import read_text

TRANSCRIPTIONS = "transcriptions.json"


def listed_name(relative: str) -> str:
    """One spelling for a relative path, whichever system wrote it."""
    return unicodedata.normalize("NFC", relative).strip().replace("\\", "/").removeprefix("./")


def read_transcriptions(folder: Path) -> dict[str, str]:
    """Texts by `listed_name`; none if the folder has no such file."""
    if not (path := folder / TRANSCRIPTIONS).is_file():
        return {}
    try:
        listed = json.loads(read_text(path), parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        raise InputError(f"{path} line {error.lineno} is not JSON ({error.msg}): correct it.") from error
    if not isinstance(listed, dict) or not all(isinstance(text, str | None) for text in listed.values()):
        raise InputError(f'{path} has another shape: write it as {{"writer/image.png": "text"}}.')
    return {listed_name(name): text or "" for name, text in listed.items()}


def texts_of(images: Sequence[Path]) -> list[str]:
    """Each image's text, from its own folder or the one above; empty where neither lists it."""
    listed, folder_of = cache(read_transcriptions), cache(Path.resolve)

    def text(folder: Path, name: str) -> str:
        return listed(folder).get(listed_name(name)) or listed(folder.parent).get(
            listed_name(f"{folder.name}/{name}"), ""
        )

    return [text(folder_of(image.parent), image.name) for image in images]
