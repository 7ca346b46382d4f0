"""What a folder holds. Every command takes its files from here, so that each file is either used or named."""

import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from scriptvit.errors import InputError

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".webp", ".bmp", ".gif", ".pgm", ".pbm", ".ppm", ".pnm"}
    | {".jp2", ".j2k", ".jpx", ".jpf", ".avif", ".heic", ".heif", ".pdf"}
)
TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".parquet"})
SYSTEM_NAMES = frozenset({"__macosx", "thumbs.db", "desktop.ini"})  # hidden on the systems that make them


@dataclass(frozen=True)
class Listing:
    """The files under `root`, by kind and sorted by path. Each is in exactly one place, hidden files aside.

    >>> from scriptvit.weights import EXAMPLE_STYLE
    >>> listing = list_folder(EXAMPLE_STYLE)
    >>> listing.images[0].name, listing.json[0].name, listing.unused
    ('brook.png', 'transcriptions.json', {})
    """

    root: Path
    images: list[Path] = field(default_factory=list)  # and PDFs
    texts: dict[Path, Path] = field(default_factory=dict)  # image -> its `.gt.txt` or `.txt`; no two share one
    xml: list[Path] = field(default_factory=list)
    json: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    unused: dict[Path, str] = field(default_factory=dict)  # file -> why, in words that follow its name
    folders: list[Path] = field(default_factory=list)  # without `root`

    def files(self) -> list[Path]:
        return sorted([*self.images, *self.texts.values(), *self.xml, *self.json, *self.tables, *self.unused])

    def left_out(self, used: Iterable[Path], cause: str = "is not read by this command") -> list[str]:
        """One line for each file that is not among `used`, with the listing's own cause, or else with `cause`."""
        taken = set(used)
        return [f"{path} {self.unused.get(path, cause)}." for path in self.files() if path not in taken]


def list_folder(root: Path, subfolders: bool = True) -> Listing:
    """Sort a folder's files by their names; none is opened. Links to folders are followed.

    The transcription of `line.png` is `line.gt.txt` or `line.txt` beside it, or in a folder `txt` that lies beside the
    image or beside the image's folder `img` or `images`. Hidden files and folders are passed over.
    """
    listing, texts = Listing(root), list[Path]()
    kinds = {".txt": texts, ".xml": listing.xml, ".json": listing.json}
    kinds |= dict.fromkeys(IMAGE_SUFFIXES, listing.images) | dict.fromkeys(TABLE_SUFFIXES, listing.tables)

    def enter(folder: Path, above: frozenset[Path]) -> None:
        with os.scandir(folder) as found:
            entries = sorted((entry for entry in found if not is_hidden(entry.name)), key=lambda entry: entry.name)
        for entry in entries:
            path = folder / entry.name
            try:
                if entry.is_file():
                    if (kind := kinds.get(path.suffix.lower())) is None:
                        listing.unused[path] = "is not an image, a transcription or a table, by its suffix"
                    else:
                        kind.append(path)
                elif not entry.is_dir():
                    listing.unused[path] = "is a link to nothing, or is not an ordinary file"
                elif subfolders and (real := path.resolve()) in above:
                    listing.unused[path] = "is a link to a folder that it lies in"
                else:
                    if subfolders:
                        enter(path, above | {real})
                    listing.folders.append(path)
            except OSError as error:
                listing.unused[path] = f"cannot be opened ({error.strerror})"

    try:
        enter(root, frozenset({root.resolve(), *root.resolve().parents}))
    except OSError as error:
        raise InputError(f"Cannot open {root} ({error.strerror}): check the path.") from error
    listing.folders.sort()
    _pair(listing, texts)
    return listing


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in SYSTEM_NAMES


def image_files(folder: Path) -> list[Path]:
    """The images and PDFs directly in a folder, by name."""
    return list_folder(folder, subfolders=False).images


def image_stem(image: Path) -> str:
    """OCRopus and Kraken call the image of `line.gt.txt` `line.png`, `line.bin.png` or `line.nrm.png`."""
    return image.stem.removesuffix(".bin").removesuffix(".nrm")


def _pair(listing: Listing, texts: list[Path]) -> None:
    """Give each text file to one image. A `.gt.txt` goes before a `.txt`, and a whole name before a stem."""
    if not texts:
        return
    images: dict[tuple[Path, str], Path] = {}
    for name_of in (lambda image: image.name, lambda image: image.stem, image_stem):
        for image in listing.images:
            images.setdefault((image.parent, unicodedata.normalize("NFC", name_of(image))), image)
    for text in sorted(texts, key=lambda text: not text.stem.lower().endswith(".gt")):
        stem = unicodedata.normalize("NFC", text.stem[:-3] if text.stem.lower().endswith(".gt") else text.stem)
        folders = [text.parent]
        if text.parent.name == "txt" and text.parent != listing.root:
            folders += [text.parent.with_name("img"), text.parent.with_name("images"), text.parent.parent]
        own = next((images[folder, stem] for folder in folders if (folder, stem) in images), None)
        if own is None:
            listing.unused[text] = "has no image of the same name"
        elif own in listing.texts:
            listing.unused[text] = f"is not used, since {listing.texts[own].name} transcribes {own.name}"
        else:
            listing.texts[own] = text
