"""The texts of word images: `transcriptions.json`, which maps relative paths to texts, or a text file for each."""

import json
import unicodedata
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from scriptvit.errors import InputError
from scriptvit.intake.listing import Listing, list_folder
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


@dataclass
class FolderTexts:
    """What the images of a folder say, and which files say so."""

    by_image: dict[Path, str] = field(default_factory=dict)  # an image that is listed need not exist
    read: set[Path] = field(default_factory=set)  # the files that these texts come from
    problems: dict[Path, str] = field(default_factory=dict)  # for each other file of texts, a line with the cause


def folder_texts(listing: Listing, passed_over: Container[Path] = ()) -> FolderTexts:
    """Each image's text from the nearest `transcriptions.json` that lists it, or else from its `.gt.txt` or `.txt`.

    The `transcriptions.json` above the folder counts too. The images in `passed_over` get no text.
    """
    root, found = listing.root, FolderTexts()
    images = {listed_name(str(image.relative_to(root))): image for image in listing.images}
    sources = dict[Path, Path]()
    for path in sorted((path for path in listing.json if path.name == TRANSCRIPTIONS), key=lambda p: len(p.parts)):
        found.read.add(path)
        for name, text in read_transcriptions(path.parent).items():
            image = images.get(listed_name(str(path.parent.relative_to(root) / name)), path.parent / name)
            if text or image not in found.by_image:
                found.by_image[image], sources[image] = text, path
    for image, path in listing.texts.items():
        try:
            text = _typed_text(path)
        except InputError as error:
            found.problems[path] = str(error)
            continue
        if image in passed_over or (found.by_image.get(image) or text) != text:
            found.problems[path] = f"{path} is not used, since {sources.get(image, 'another file')} gives its text."
        else:
            found.by_image[image] = text
            found.read.add(path)
    if lacking := {name: image for name, image in images.items() if not found.by_image.get(image)}:
        above, own = read_transcriptions(root.resolve().parent), listed_name(root.resolve().name)
        found.by_image |= {image: said for name, image in lacking.items() if (said := above.get(f"{own}/{name}"))}
    return found


def texts_of(images: Sequence[Path]) -> list[str]:
    """Each image's text, as `folder_texts` finds it in the image's own folder; empty where there is none."""
    in_folder = cache(lambda folder: folder_texts(list_folder(folder, subfolders=False)).by_image)
    return [in_folder(image.parent).get(image, "") if image.is_file() else "" for image in images]


def _typed_text(path: Path) -> str:
    return " ".join(read_text(path).split())
