"""One image of anything handwritten -> its words. Whether it is a word, a line or a page is decided here."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
from PIL import Image

from scriptvit.errors import InputError
from scriptvit.intake.decode import ImageSource, upright
from scriptvit.intake.looks import haze, is_close_up, is_spots, is_writing, one_line
from scriptvit.intake.page.reading import Page, read_page
from scriptvit.intake.page.words import Cut, find_cuts
from scriptvit.intake.pdf import pages_of
from scriptvit.intake.word import HEIGHT, Photo, Word, read_word, to_height
from scriptvit.metrics.traits import as_ink, body_rows

KINDS = ("auto", "word", "line", "page")
MOST_PAGES = 12
LONGEST_WORD = 9  # times its height; what is longer is searched for gaps
ENOUGH = 1600  # the longer side that a photo may shrink to as it is decoded


def find_words(
    image: ImageSource, name: str = "image", height: int = HEIGHT, kind: str = "auto", text: str = "", path: str = ""
) -> list[Word]:
    """The words of an image or of a PDF's first pages, in reading order. Messages say `path` where it is given.

    Crops take their texts from `text` if it has as many words as are found.
    """
    if kind not in KINDS:
        raise InputError(f"The kind {kind!r} is unknown: give {', '.join(KINDS)}.")
    words: list[Word] = []
    problem = None
    for source, which in islice(pages_of(image, path or name), MOST_PAGES):
        try:
            words += _words(source, name + which, (path or name) + which, height, kind)
        except InputError as error:  # a scan may have blank pages
            problem = problem or error
    if not words:
        raise problem or InputError(f"{path or name} has no pages: give another file.")
    texts = [text] if len(words) == 1 else text.split() if len(text.split()) == len(words) else [""] * len(words)
    named = [f"{word.name} #{n}" if word.photo else word.name for n, word in enumerate(words, 1)]
    return [replace(word, name=own, text=said) for word, own, said in zip(words, named, texts)]


def _words(source: ImageSource, name: str, path: str, height: int, kind: str) -> list[Word]:
    if kind == "word":
        return [replace(read_word(source, path, height), name=name)]
    image, zoom = upright(source, path, ENOUGH)
    word = _whole(image, name, height) if kind == "auto" else None
    page = None if word and _is_strip(image) and _is_short(word) else read_page(image, zoom, kind == "line")
    cuts = find_cuts(page.flat, page.lines) if page else []
    if not is_writing(pieces := [cut.clean for cut in cuts]) or is_spots(pieces):
        cuts = []
    if word and _is_one_word(word, image, page, cuts):
        return [word] if zoom == 1 else _words(source, name, path, height, "word")
    if page is None or not cuts:
        raise InputError(f"{path} is blank or shows no handwriting: give a sharp picture of dark writing on paper.")
    gaps = [cut.space for cut in cuts if not np.isnan(cut.space)]
    photo = Photo(name, page.photo, page.zoom, float(np.median(gaps) / _x_height(cuts)) if gaps else np.nan)
    return [
        Word(name, to_height(cut.clean, height), cut.clean, warp=page.to_image(cut.back), photo=photo, sure=cut.sure)
        for cut in cuts
    ]


def _whole(image: Image.Image, name: str, height: int) -> Word | None:
    """All of the image's ink as one word, if it can be that."""
    with suppress(InputError):
        return read_word(image, name, height)
    return None


def _is_strip(image: Image.Image) -> bool:
    """Whether someone has cropped it to a word or a line."""
    return image.height < 200 or (image.width > 2 * image.height and image.height < 800)


def _is_short(word: Word) -> bool:
    return one_line(word) and word.pixels.shape[1] <= LONGEST_WORD * len(word.pixels)


def _is_one_word(word: Word, image: Image.Image, page: Page | None, cuts: list[Cut]) -> bool:
    """Decide between the image as one `word`, and the `cuts` that it gives as a `page`."""
    largest = max((cut.clean.size for cut in cuts), default=0)
    pieces = sum(cut.clean.size > 0.05 * largest for cut in cuts)
    hangs_together = pieces < 3 or (page is not None and len(page.lines) == 1)
    wordlike = _is_short(word) and hangs_together and is_writing([word.source], 2)
    if _is_strip(image):
        return wordlike or (pieces < 2 and haze(word.source) < 8)
    if page and cuts:
        return wordlike and not page.flat.on_desk
    return wordlike and is_close_up(word, image)


def _x_height(cuts: list[Cut]) -> float:
    some = sorted(cuts, key=lambda cut: -cut.sure * cut.clean.shape[1])[:20]
    return float(
        np.median([np.diff(body_rows(as_ink(to_height(c.clean, HEIGHT)))) * len(c.clean) / HEIGHT for c in some])
    )
