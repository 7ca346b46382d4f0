"""One image of anything handwritten -> its words. Whether it is a word, a line or a page is decided here."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from scriptvit.errors import InputError
from scriptvit.intake.decode import ImageSource, upright
from scriptvit.intake.looks import haze, is_close_up, is_writing, one_line
from scriptvit.intake.page.reading import read_page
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
    word = None
    with suppress(InputError):
        word = replace(read_word(image, path, height), name=name) if kind == "auto" else None
    single = word is not None and one_line(word) and word.pixels.shape[1] <= LONGEST_WORD * height
    strip = image.height < 200 or (image.width > 2 * image.height and image.height < 800)  # cropped by someone
    page = None if single and strip else read_page(image, zoom, kind == "line")
    cuts = find_cuts(page.flat, page.lines) if page else []
    cuts = cuts if is_writing([cut.clean for cut in cuts]) else []
    if word and not (page and cuts and page.flat.on_desk and not strip):
        largest = max((cut.clean.size for cut in cuts), default=0)
        large = [cut for cut in cuts if cut.clean.size > 0.05 * largest]
        alone = single and (len(large) < 3 or (page is not None and len(page.lines) == 1))
        alone = alone and (strip or bool(cuts) or is_close_up(word, image))
        if (alone and is_writing([word.source], 2)) or (strip and len(large) < 2 and haze(word.source) < 8):
            return [word] if zoom == 1 else _words(source, name, path, height, "word")
    if page is None or not cuts:
        raise InputError(f"{path} is blank or shows no handwriting: give a sharp picture of dark writing on paper.")
    gaps = [cut.space for cut in cuts if not np.isnan(cut.space)]
    photo = Photo(name, page.photo, page.zoom, float(np.median(gaps) / _x_height(cuts)) if gaps else np.nan)
    return [
        Word(name, to_height(cut.clean, height), cut.clean, warp=page.to_image(cut.back), photo=photo, sure=cut.sure)
        for cut in cuts
    ]


def _x_height(cuts: list[Cut]) -> float:
    some = sorted(cuts, key=lambda cut: -cut.sure * cut.clean.shape[1])[:20]
    return float(
        np.median([np.diff(body_rows(as_ink(to_height(c.clean, HEIGHT)))) * len(c.clean) / HEIGHT for c in some])
    )
