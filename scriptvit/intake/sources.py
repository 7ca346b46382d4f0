"""Whatever a user calls a style -> the words that the model is shown."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from heapq import nsmallest
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from scriptvit.errors import InputError
from scriptvit.intake.decode import ImageSource
from scriptvit.intake.transcriptions import texts_of
from scriptvit.intake.word import CANVAS_WIDTH, HEIGHT, Word, read_word
from scriptvit.weights import EXAMPLE_STYLE

SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".webp", ".bmp", ".gif", ".pgm", ".pbm", ".ppm"}
REFERENCES = 5
MOST_OFFERED = 2000
MOST_SHOWN = 200
WORTH_THREADS = 20_000  # bytes a file; smaller ones are read sooner one after another


@dataclass(frozen=True)
class Choice:
    """The words that stand for a style, and how many images they were chosen from."""

    words: tuple[Word, ...]
    chosen: tuple[str, ...]
    offered: int

    def __str__(self) -> str:
        which = f"the {len(self.chosen)} with most strokes of {self.offered} images"
        return f"Style: {which + ': ' if len(self.chosen) < self.offered else ''}{', '.join(self.chosen)}"


StyleSource = ImageSource | Iterable[ImageSource | Word] | Choice | None


def image_files(folder: Path) -> list[Path]:
    """The images directly in a folder, by name, without hidden files."""
    return sorted(p for p in folder.iterdir() if p.suffix.lower() in SUFFIXES and p.name[0] != "." and not p.is_dir())


def stroke_count(word: Word) -> float:
    """How many strokes a row through the word's middle half crosses, on average: roughly twice its letters."""
    ink = 255 - word.pixels[len(word.pixels) // 4 : -len(word.pixels) // 4]
    inked = ink > 0.4 * ink.max()
    return np.count_nonzero(inked[:, 1:] > inked[:, :-1]) / len(ink)


def read_style(
    style: StyleSource,
    references: int | None = None,
    height: int = HEIGHT,
    width: int = CANVAS_WIDTH,
    texts: Sequence[str] | None = (),
) -> Choice:
    """Read a folder, a file, or several paths, PIL images or arrays. `None` is the bundled example.

    Of more than `references` images, those with most strokes are used, in their given order; a tie goes to the
    earlier. By default that is five from a folder, and every image that is given by itself. Words wider than
    `width` are then split, so there may be more words than images.

    `texts` says what each image says. With `None`, files are looked up in a `transcriptions.json` beside or above them.
    """
    if isinstance(style, Choice):
        return style
    if references is not None and references < 1:
        raise InputError(f"references is {references}: ask for at least 1.")
    sources, from_folder = _gather(EXAMPLE_STYLE if style is None else style)
    count = references or (REFERENCES if from_folder else len(sources))
    if texts and len(texts) != len(sources):
        raise InputError(f"There are {len(texts)} transcriptions for {len(sources)} images: give one for each.")
    ranked = nsmallest(count, enumerate(_read_all(sources, height)), key=lambda pair: -stroke_count(pair[1]))
    known = dict(enumerate(texts or ()))
    if texts is None:
        files = {number: source for number, _ in ranked if isinstance(source := sources[number], Path)}
        known = dict(zip(files, texts_of(list(files.values()))))
    chosen = [replace(word, text=known.get(n, word.text)) for n, word in sorted(ranked, key=lambda pair: pair[0])]
    words = tuple(piece for word in chosen for piece in word.split(width) if piece.pixels.min() < 255)
    if len(words) > MOST_SHOWN:
        raise InputError(f"The style has {len(words)} words and the limit is {MOST_SHOWN}: ask for fewer references.")
    return Choice(words, tuple(word.name for word in chosen), len(sources))


def _gather(style: ImageSource | Iterable[ImageSource | Word]) -> tuple[list[ImageSource | Word], bool]:
    stacked = isinstance(style, np.ndarray) and (style.ndim == 4 or (style.ndim == 3 and style.shape[2] > 4))
    single = isinstance(style, str | os.PathLike | bytes | Image.Image | np.ndarray) and not stacked
    items: list = list(islice(style, MOST_OFFERED + 1)) if isinstance(style, Iterable) and not single else [style]
    sources: list[ImageSource | Word] = []
    from_folder = False
    for item in items:
        if not isinstance(item, str | os.PathLike):
            sources.append(item)
        elif not (path := Path(item).expanduser()).is_dir():
            sources.append(path)
        elif files := image_files(path):
            sources += files
            from_folder = True
        else:
            raise InputError(f"{path} holds no images: give a folder with PNG, JPEG, TIFF, WebP or BMP words in it.")
    if not sources:
        raise InputError("The style is empty: give at least one word image.")
    if len(sources) > MOST_OFFERED:
        raise InputError(f"The style has over {MOST_OFFERED} images: give a folder of one writer's words.")
    return sources, from_folder


def _read_all(sources: list[ImageSource | Word], height: int) -> Iterator[Word]:
    def read(number: int) -> Word:
        source = sources[number]
        if isinstance(source, Word):
            return source
        if isinstance(source, Path):  # messages name the path; results, which get shared, only the file
            name = os.fsencode(source.name).decode(errors="replace")
            return replace(read_word(source, str(source), height), name=name)
        return read_word(source, f"image {number}", height)

    if sum(s.stat().st_size for s in sources if isinstance(s, Path) and s.is_file()) < WORTH_THREADS * len(sources):
        yield from map(read, range(len(sources)))
        return
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        yield from pool.map(read, range(len(sources)))
