"""Whatever a user calls a style -> the words that the model is shown."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
from PIL import Image

from scriptvit.errors import InputError
from scriptvit.intake.choice import most_useful
from scriptvit.intake.decode import ImageSource
from scriptvit.intake.listing import image_files
from scriptvit.intake.photo import MOST_PAGES, find_words
from scriptvit.intake.transcriptions import texts_of
from scriptvit.intake.word import CANVAS_WIDTH, HEIGHT, Word
from scriptvit.weights import EXAMPLE_STYLE

REFERENCES = 5
MOST_OFFERED = 2000
MOST_SHOWN = 200
WORTH_THREADS = 20_000  # bytes a file; smaller ones are read sooner one after another


@dataclass(frozen=True)
class Choice:
    """The words that stand for a style, and how many they were chosen from."""

    words: tuple[Word, ...]
    chosen: tuple[str, ...]
    offered: int
    crops: tuple[Word, ...] = field(default=(), repr=False)  # all that were offered
    numbers: tuple[int, ...] = ()  # of the chosen ones among them, from 1

    def __str__(self) -> str:
        which = f"{len(self.chosen)} of {self.offered} words"
        return f"Style: {which + ': ' if len(self.chosen) < self.offered else ''}{', '.join(self.chosen)}"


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
) -> Choice:
    """Read a folder, a file, or several paths, PIL images or arrays. `None` is the bundled example.

    Lines and pages are cut into words; `kind` overrides what each image is taken for. Of more than `references`
    words, the most useful are taken, in their given order. By default that is five from a folder, a line or a page,
    and every word that is given by itself. `crops` chooses by number instead, from 1. Words wider than `width` are
    then split, so the model may be shown more.

    `texts` says what each image says. With `None`, files are looked up in a `transcriptions.json` beside or above them.
    """
    if isinstance(style, Choice):
        return style
    if references is not None and references < 1:
        raise InputError(f"references is {references}: ask for at least 1.")
    sources, from_folder = _gather(EXAMPLE_STYLE if style is None else style)
    offered = _read_all(sources, height, kind, texts)
    if wrong := [number for number in crops if not 1 <= number <= len(offered)]:
        raise InputError(f"There is no crop {wrong[0]}: give 1 to {len(offered)}, as `scriptvit crops` numbers them.")
    whole = sum(word.photo is None for word in offered)
    count = references or (REFERENCES if from_folder else max(REFERENCES, whole))
    numbers = list(dict.fromkeys(crops)) or [n + 1 for n in most_useful(offered, count)]
    chosen = [offered[number - 1] for number in numbers]
    words = tuple(piece for word in chosen for piece in word.split(width) if piece.pixels.min() < 255)
    if len(words) > MOST_SHOWN:
        raise InputError(f"The style has {len(words)} words and the limit is {MOST_SHOWN}: ask for fewer references.")
    return Choice(words, tuple(word.name for word in chosen), len(offered), tuple(offered), tuple(numbers))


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
            raise InputError(
                f"{path} holds no images: give a folder with PNG, JPEG, HEIC, TIFF, WebP, BMP or PDF files."
            )
    if not sources:
        raise InputError("The style is empty: give at least one word image.")
    if len(sources) > MOST_OFFERED:
        raise InputError(f"The style has over {MOST_OFFERED} images: give a folder of one writer's words.")
    return sources, from_folder


def _read_all(sources: list[ImageSource | Word], height: int, kind: str, texts: Sequence[str] | None) -> list[Word]:
    if texts and len(texts) != len(sources):
        raise InputError(f"There are {len(texts)} transcriptions for {len(sources)} images: give one for each.")
    known = dict(enumerate(texts or ()))
    if texts is None:
        files = {number: source for number, source in enumerate(sources) if isinstance(source, Path)}
        known = dict(zip(files, texts_of(list(files.values()))))

    def read(number: int) -> list[Word]:
        source = sources[number]
        if isinstance(source, Word):
            return [replace(source, text=known.get(number, source.text))]
        if not isinstance(source, Path):
            return find_words(source, f"image {number}", height, kind, known.get(number, ""))
        # Messages name the path; results, which get shared, only the file.
        name = os.fsencode(source.name).decode(errors="replace")
        return find_words(source, name, height, kind, known.get(number, ""), str(source))

    large = sum(s.stat().st_size for s in sources if isinstance(s, Path) and s.is_file()) > WORTH_THREADS * len(sources)
    words: list[Word] = []
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        for some in (range(start, min(len(sources), start + 8)) for start in range(0, len(sources), 8)):
            words += chain.from_iterable((pool.map if large else map)(read, some))
            if len({word.photo for word in words}) > MOST_PAGES:  # these are plenty to choose from
                break
    return words
