"""One image of anything handwritten -> its words. Whether it is a word, a line or a page is decided here."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import cv2
import numpy as np
from PIL import Image

from scriptvit.errors import InputError
from scriptvit.intake.decode import ImageSource, to_grey, upright
from scriptvit.intake.page.flat import Flat, flatten
from scriptvit.intake.page.lines import TextLine, find_lines
from scriptvit.intake.page.words import Cut, find_cuts
from scriptvit.intake.pdf import pages_of
from scriptvit.intake.word import HEIGHT, Photo, Word, read_word, strokes_down, to_height
from scriptvit.metrics.traits import as_ink, body_rows

KINDS = ("auto", "word", "line", "page")
MOST_PAGES = 12
MOST_STROKES = 3.5  # that a column of one line crosses, on average
PLAIN = 7  # how many times more writing stands out from its paper than the paper varies
LONGEST_WORD = 9  # times its height; what is longer is searched for gaps
ENOUGH, MOST_PIXELS = 1600, 3_500_000  # the longer side that a photo may shrink to, and the most that is worked on


@dataclass(frozen=True, eq=False)
class Page:
    photo: np.ndarray  # uint8 (row, col, RGB), upright
    zoom: float  # how many times larger the user's image is
    flat: Flat
    lines: list[TextLine]

    def to_image(self, back: np.ndarray) -> np.ndarray:
        """A (3, 3) that leads to `photo` -> one that leads to the user's image."""
        return np.diag([self.zoom, self.zoom, 1]) @ back


def read_page(image: Image.Image, zoom: float, one_line: bool = False, most: int = MOST_PIXELS) -> Page | None:
    """What `upright` gives -> the lines of writing on it, if there are any."""
    photo = np.asarray(image) if image.mode == "RGB" else cv2.cvtColor(to_grey(image), cv2.COLOR_GRAY2RGB)
    if (shrink := min((most / (image.width * image.height)) ** 0.5, 8000 / max(image.size))) < 0.95:
        size = max(1, round(image.width * shrink)), max(1, round(image.height * shrink))
        photo, zoom = cv2.resize(photo, size, interpolation=cv2.INTER_AREA), zoom / shrink
    if min(photo.shape[:2]) < 8 or (flat := flatten(photo)) is None or not (lines := find_lines(flat, one_line)):
        return None
    if _contrast(flat, lines) < PLAIN:
        return None
    if _upside_down(lines) > (0 if flat.sideways else 1):
        flat = flat.turned_over()
        lines = find_lines(flat, one_line)
    return Page(photo, zoom, flat, lines) if lines else None


def _contrast(flat: Flat, lines: list[TextLine]) -> float:
    """How far the strokes lie below what is around them, over how much that varies. Scenes and textures score low."""
    ink, reach = np.zeros_like(flat.ink), int(lines[0].size) | 1
    for piece in (piece for line in lines for piece in line.pieces):
        ink[piece.rows, piece.cols] = 1
    near, edge = (cv2.dilate(ink, np.ones((side, side), np.uint8))[::2, ::2] for side in (max(9, reach), 5))
    around, light = (near > edge) & (flat.inside[::2, ::2] > 0), np.log(flat.grey[::2, ::2] + np.float32(10))
    sums, counts = (cv2.blur(values.astype(np.float32), (reach, reach)) for values in (light * around, around))
    below = sums / (counts + 1e-6) - light
    strokes = below[(ink[::2, ::2] > 0) & (counts > 0.01)]
    return float(strokes.mean() / (np.abs(below[around]).mean() + 1e-4)) if len(strokes) else 0.0


def _upside_down(lines: list[TextLine]) -> float:
    """Above 0 if it is likely, and above 1 if it is plain: more strokes rise than hang, and lines begin in a row."""
    below = np.concatenate([p.rows - line.middle[p.cols] for line in lines for p in line.pieces]) / lines[0].size
    rising, hanging = (np.count_nonzero((side * below > 0.4) & (side * below < 0.9)) + 1 for side in (-1, 1))
    ends = np.array([line.extent for line in lines]) / lines[0].size
    ragged = np.abs(np.diff(ends, axis=0)).clip(max=4).sum(0) / len(lines) + 0.3
    cues = float(np.log(hanging / rising)), float(np.log(ragged[0] / ragged[1]))
    return sum(cues) if len(lines) >= 5 and min(cues) > 0.1 else min(0.5, sum(cues))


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
    single = word is not None and _one_line(word) and word.pixels.shape[1] <= LONGEST_WORD * height
    strip = image.height < 200 or (image.width > 2 * image.height and image.height < 800)  # cropped by someone
    page = None if single and strip else read_page(image, zoom, kind == "line")
    cuts = find_cuts(page.flat, page.lines) if page else []
    cuts = cuts if _is_writing([cut.clean for cut in cuts]) else []
    if word and not (page and cuts and page.flat.on_desk and not strip):
        large = [cut for cut in cuts if cut.clean.size > 0.05 * max(other.clean.size for other in cuts)]
        alone = single and (len(large) < 3 or (page is not None and len(page.lines) == 1))
        # A pen too thick for the page's analysis still leaves something wider than high, with paper around it.
        rows, cols = word.source.shape
        alone &= strip or bool(cuts) or (cols > 1.2 * rows and rows < 0.97 * image.height)
        if (alone and _is_writing([word.source], 2)) or (strip and len(large) < 2 and _haze(word.source) < 8):
            return [word] if zoom == 1 else _words(source, name, path, height, "word")
    if page is None or not cuts:
        raise InputError(f"{path} is blank or shows no handwriting: give a sharp picture of dark writing on paper.")
    gaps = [cut.space for cut in cuts if not np.isnan(cut.space)]
    photo = Photo(name, page.photo, page.zoom, float(np.median(gaps) / _x_height(cuts)) if gaps else np.nan)
    return [
        Word(name, to_height(cut.clean, height), cut.clean, warp=page.to_image(cut.back), photo=photo, sure=cut.sure)
        for cut in cuts
    ]


def _one_line(word: Word) -> bool:
    """No band of bare paper parts its ink into two large shares, and a column crosses few strokes."""
    ink = (255 - word.pixels).sum(1)
    above = ink.cumsum()[ink < 0.02 * ink.max()] / ink.sum()
    return not ((above > 0.2) & (above < 0.8)).any() and _strokes(word.source) < MOST_STROKES


def _strokes(clean: np.ndarray) -> float:
    """`strokes_down`, at a size at which the grain inside a thick stroke does not count."""
    return strokes_down(to_height(clean, min(len(clean), 100)))


def _haze(clean: np.ndarray) -> float:
    """Faint pixels for each strong one."""
    ink = 255 - clean
    return np.count_nonzero(ink > 0.1 * ink.max()) / np.count_nonzero(ink > 0.4 * ink.max()) - 1


def _is_writing(words: list[np.ndarray], haze: float = 1.3) -> bool:
    """Writing is a few strokes with bare paper between them; grain, leaves and faces are not."""
    wordlike = (word for word in words if len(word) >= 8 and _haze(word) < haze and 0.6 < _strokes(word) < MOST_STROKES)
    return sum(word.size for word in wordlike) > sum(word.size for word in words) / 2


def _x_height(cuts: list[Cut]) -> float:
    some = sorted(cuts, key=lambda cut: -cut.sure * cut.clean.shape[1])[:20]
    return float(
        np.median([np.diff(body_rows(as_ink(to_height(c.clean, HEIGHT)))) * len(c.clean) / HEIGHT for c in some])
    )
