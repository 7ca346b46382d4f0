"""One image of anything handwritten -> its words. Whether it is a word, a line or a page is decided here."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image

from scriptvit.errors import InputError
from scriptvit.intake.decode import ImageSource, upright
from scriptvit.intake.looks import haze, is_close_up, is_plainly_one_line, is_wordlike, one_line
from scriptvit.intake.page.reading import Page, are_several, read_page
from scriptvit.intake.page.words import Cut, find_cuts
from scriptvit.intake.pdf import count_pages, page_of
from scriptvit.intake.word import HEIGHT, Photo, Word, read_word, to_height
from scriptvit.metrics.traits import as_ink, body_rows

KINDS = ("auto", "word", "line", "page")
MOST_PAGES = 12
LONGEST_WORD = 9  # times its height; what is longer is searched for gaps
ENOUGH = 1600  # the longer side that a photo may shrink to as it is decoded


@dataclass
class Notes:
    """What the user should know about how some files were read, one line for each thing."""

    doubts: list[str] = field(default_factory=list)  # about pictures that were used all the same
    skipped: list[str] = field(default_factory=list)  # files and pages that were not used, each with its cause


def find_words(
    image: ImageSource,
    name: str = "image",
    height: int = HEIGHT,
    kind: str = "auto",
    text: str = "",
    path: str = "",
    *,
    notes: Notes | None = None,
) -> list[Word]:
    """The words of an image, or of a PDF's or TIFF's first pages, in reading order.

    Messages say `path` where it is given. Crops take their texts from `text` if it has as many words as are found.
    Doubts, and the pages that are not used, are added to `notes`.
    """
    if kind not in KINDS:
        raise InputError(f"The kind {kind!r} is unknown: give {', '.join(KINDS)}.")
    path, notes = path or name, Notes() if notes is None else notes
    count, words, problems, used = count_pages(image, path), list[Word](), list[str](), 0
    for number in range(1, count + 1):
        if used == MOST_PAGES:
            rest = f"page {count} is" if number == count else f"pages {number} to {count} are"
            problems.append(f"{path} {rest} not used, since {MOST_PAGES} pages are enough for a style.")
            break
        which = f" page {number}" if count > 1 else ""
        try:
            words += _words(page_of(image, path, number), name + which, path + which, height, kind, notes.doubts)
            used += 1
        except InputError as error:  # a scan may have blank pages
            problems.append(str(error))
    if not words:
        raise InputError(problems[0] if problems else f"{path} has no pages: give another file.")
    notes.skipped += problems
    texts = [text] if len(words) == 1 else text.split() if len(text.split()) == len(words) else [""] * len(words)
    named = [f"{word.name} #{n}" if word.photo else word.name for n, word in enumerate(words, 1)]
    return [replace(word, name=own, text=said) for word, own, said in zip(words, named, texts)]


def _words(source: ImageSource, name: str, path: str, height: int, kind: str, doubts: list[str]) -> list[Word]:
    if kind == "word":
        return [replace(read_word(source, path, height), name=name)]
    image, zoom = upright(source, path, ENOUGH)
    word = _whole(image, name, height) if kind == "auto" else None
    plain = word and _is_strip(image) and _is_short(word) and is_plainly_one_line(word)
    page = None if plain else read_page(image, zoom, kind == "line")
    cuts = find_cuts(page.flat, page.lines) if page else []
    if word and _is_one_word(word, image, page, cuts):
        return [word] if zoom == 1 else _words(source, name, path, height, "word", doubts)
    if page is None or not cuts:
        raise InputError(f"{path} is blank or shows no handwriting: give a sharp picture of dark writing on paper.")
    if page.doubtful:
        doubts.append(f"{path} may not show handwriting: check its words with `scriptvit crops`.")
    elif page.turned_over:
        doubts.append(f"{path} looks upside down, so it was turned over.")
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
    if page and are_several(page.flat, page.lines):
        return False
    largest = max((cut.clean.size for cut in cuts), default=0)
    pieces = sum(cut.clean.size > 0.05 * largest for cut in cuts)
    hangs_together = pieces < 3 or (page is not None and len(page.lines) == 1)
    wordlike = _is_short(word) and is_wordlike(word.source)
    if _is_strip(image):
        return wordlike or (pieces < 2 and haze(word.source) < 8)
    if page and cuts:
        return wordlike and hangs_together and not page.flat.on_desk
    return wordlike and is_close_up(word, image)


def _x_height(cuts: list[Cut]) -> float:
    some = sorted(cuts, key=lambda cut: -cut.sure * cut.clean.shape[1])[:20]
    return float(
        np.median([np.diff(body_rows(as_ink(to_height(c.clean, HEIGHT)))) * len(c.clean) / HEIGHT for c in some])
    )
