"""Whatever a user calls a style -> the words that the model is shown."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from scriptvit.errors import InputError
from scriptvit.intake.choice import most_useful
from scriptvit.intake.decode import ImageSource
from scriptvit.intake.listing import list_folder
from scriptvit.intake.photo import MOST_PAGES, Notes, find_words
from scriptvit.intake.transcriptions import TRANSCRIPTIONS, texts_of
from scriptvit.intake.word import CANVAS_WIDTH, HEIGHT, Photo, Word
from scriptvit.storage.files import user_path
from scriptvit.weights import EXAMPLE_STYLE

REFERENCES = 5
MOST_OFFERED = 2000
MOST_SHOWN = 400
MOST_TYPICAL = 150  # more words than this say nothing more about a hand
MOST_NAMED = 20  # of more chosen words, those that were left out are given by number instead
AT_ONCE = 8  # images that are read before it is asked whether there are enough
NO_IMAGES = "give a folder with PNG, JPEG, HEIC, TIFF, WebP, BMP or PDF files"
WORTH_THREADS = 20_000  # bytes a file; smaller ones are read sooner one after another


@dataclass(frozen=True)
class Choice:
    """The words that stand for a style, and how many they were chosen from."""

    words: tuple[Word, ...]
    chosen: tuple[str, ...]
    offered: int
    crops: tuple[Word, ...] = field(default=(), repr=False)  # all that were offered
    numbers: tuple[int, ...] = ()  # of the chosen ones among them, from 1
    doubts: tuple[str, ...] = ()  # one line for each picture that was used though it is unclear, or was turned over
    skipped: tuple[str, ...] = ()  # one line for each file, subfolder or page that was not used, with the cause

    @property
    def notes(self) -> tuple[str, ...]:
        """What a user should be told besides the chosen words."""
        return *self.doubts, *(f"Skipped: {line}" for line in self.skipped)

    @property
    def summary(self) -> str:
        which = f"{len(self.chosen)} of {self.offered} words"
        if len(self.chosen) > MOST_NAMED:
            rest = ", ".join(str(n) for n in range(1, self.offered + 1) if n not in self.numbers)
            return f"Style: {which}" + (f"; of those that `scriptvit crops` shows, all but {rest}" if rest else "")
        return f"Style: {which + ': ' if len(self.chosen) < self.offered else ''}{', '.join(self.chosen)}"

    def __str__(self) -> str:
        """The summary and the notes, on one line."""
        return f"{self.summary}. {' '.join(self.notes)}" if self.notes else self.summary


StyleSource = ImageSource | Iterable[ImageSource | Word] | Choice | None


def read_style(
    style: StyleSource,
    references: int | None = None,
    height: int = HEIGHT,
    width: int = CANVAS_WIDTH,
    texts: Sequence[str] | None = (),
    *,
    kind: str = "auto",
    crops: Sequence[int] = (),
    every: bool = False,
) -> Choice:
    """Read a folder, a file, or several paths, PIL images or arrays. `None` is the bundled example.

    Lines and pages are cut into words; `kind` overrides what each image is taken for. Of more than `references`
    words, the most useful are taken, in their given order. By default that is five from a folder, a line or a page,
    and every word that is given by itself. With `every`, it is all the typical ones. `crops` chooses by number
    instead, from 1. Words wider than `width` are then split, so the model may be shown more.

    `texts` says what each image says. With `None`, files are looked up in a `transcriptions.json` beside or above them,
    or in a `.gt.txt` or `.txt` of the same name.
    """
    if isinstance(style, Choice):
        return style
    if references is not None and references < 1:
        raise InputError(f"references is {references}: ask for at least 1.")
    sources, from_folder = _gather(EXAMPLE_STYLE if style is None else style, notes := Notes())
    offered = _read_all(sources, height, kind, texts, from_folder, notes)
    if wrong := [number for number in crops if not 1 <= number <= len(offered)]:
        raise InputError(f"There is no crop {wrong[0]}: give 1 to {len(offered)}, as `scriptvit crops` numbers them.")
    whole = sum(word.photo is None for word in offered)
    count = references or (REFERENCES if from_folder else max(REFERENCES, whole))
    if every := every and not references and bool(from_folder or whole < len(offered)):
        count = MOST_TYPICAL
    numbers = list(dict.fromkeys(crops)) or [n + 1 for n in most_useful(offered, count, only_typical=every)]
    chosen = [offered[number - 1] for number in numbers]
    words = tuple(piece for word in chosen for piece in word.split(width) if piece.pixels.min() < 255)
    if len(words) > MOST_SHOWN:
        raise InputError(f"The style has {len(words)} words and the limit is {MOST_SHOWN}: ask for fewer references.")
    names, told = tuple(word.name for word in chosen), (tuple(notes.doubts), tuple(notes.skipped))
    return Choice(words, names, len(offered), tuple(offered), tuple(numbers), *told)


def _gather(
    style: ImageSource | Iterable[ImageSource | Word], notes: Notes
) -> tuple[list[ImageSource | Word], set[Path]]:
    """-> the images in their order, and those among them that were found in a folder."""
    stacked = isinstance(style, np.ndarray) and (style.ndim == 4 or (style.ndim == 3 and style.shape[2] > 4))
    single = isinstance(style, str | os.PathLike | bytes | Image.Image | np.ndarray) and not stacked
    items: list = list(islice(style, MOST_OFFERED + 1)) if isinstance(style, Iterable) and not single else [style]
    sources: list[ImageSource | Word] = []
    from_folder = set[Path]()
    for item in items:
        if not isinstance(item, str | os.PathLike):
            sources.append(item)
        elif not (path := user_path(item)).is_dir():
            sources.append(path)
        else:
            sources += (images := _images_in(path, notes))
            from_folder.update(images)
    if not sources:
        raise InputError("The style is empty: give at least one word image.")
    if len(sources) > MOST_OFFERED:
        raise InputError(f"The style has over {MOST_OFFERED} images: give a folder of one writer's words.")
    return sources, from_folder


def _images_in(folder: Path, notes: Notes) -> list[Path]:
    """A style is one hand and a subfolder may hold another, so subfolders are named and not entered."""
    listing = list_folder(folder, subfolders=False)
    if not listing.images:
        cure = f"give one of its folders, such as {listing.folders[0].name}" if listing.folders else NO_IMAGES
        raise InputError(f"{folder} holds no images: {cure}.")
    used = [*listing.images, *listing.texts.values(), folder / TRANSCRIPTIONS]
    notes.skipped += listing.left_out(used, "is not an image")
    notes.skipped += [f"{path} is a subfolder: add it to the style if it is the same hand." for path in listing.folders]
    return listing.images


def _read_all(
    sources: list[ImageSource | Word],
    height: int,
    kind: str,
    texts: Sequence[str] | None,
    from_folder: set[Path],
    notes: Notes,
) -> list[Word]:
    """An unusable image is an error if it was asked for by itself. In a folder it is named, and the others are used."""
    if texts and len(texts) != len(sources):
        raise InputError(f"There are {len(texts)} transcriptions for {len(sources)} images: give one for each.")
    known = dict(enumerate(texts or ()))
    if texts is None:
        files = {number: source for number, source in enumerate(sources) if isinstance(source, Path)}
        known = dict(zip(files, texts_of(list(files.values()))))
    # Messages name the path; results, which get shared, only the file.
    paths = [_legible(source) if isinstance(source, Path) else f"image {n}" for n, source in enumerate(sources)]
    failures = dict[int, InputError]()

    def read(number: int) -> tuple[list[Word], Notes]:
        source, path, own = sources[number], paths[number], Notes()
        if isinstance(source, Word):
            return [replace(source.unlevelled(height), text=known.get(number, source.text))], own
        try:
            return find_words(source, Path(path).name, height, kind, known.get(number, ""), path, notes=own), own
        except InputError as error:
            if not (isinstance(source, Path) and source in from_folder):
                raise
            failures[number] = error
            return [], Notes(skipped=[str(error)])

    large = sum(s.stat().st_size for s in sources if isinstance(s, Path) and s.is_file()) > WORTH_THREADS * len(sources)
    words, pages = list[Word](), set[Photo | None]()
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        for start in range(0, len(sources), AT_ONCE):
            some = range(start, min(len(sources), start + AT_ONCE))
            if len(pages - {None}) > MOST_PAGES and not all(isinstance(sources[n], Word) for n in some):
                notes.skipped += [f"{paths[n]} is not used, since the pages before it are enough." for n in some]
                continue
            for found, own in (pool.map if large else map)(read, some):
                words += found
                pages |= {word.photo for word in found}
                notes.doubts += own.doubts
                notes.skipped += own.skipped
    if not words:
        raise failures[min(failures)]
    return words


def _legible(path: Path) -> str:
    return os.fsencode(path).decode(errors="replace")
