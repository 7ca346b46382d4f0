"""An image of a line or of a bare page -> its lines, framed as a reader's training lines were."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from PIL import Image

from scriptvit.errors import InputError
from scriptvit.htr.crop import Crop, along
from scriptvit.htr.ink import HEIGHT, to_ink
from scriptvit.htr.model import ReaderConfig
from scriptvit.intake.page.lines import TextLine, find_lines
from scriptvit.intake.page.reading import Page, is_one_line, read_page
from scriptvit.metrics.traits import body_rows

Sureness = Callable[[list[Crop]], float]
KINDS = ("auto", "line", "page")
MOST_PIXELS = 9_000_000
REACH = 1.0  # how far from a line's middle its body is looked for, in sizes
LOOSE = 0.2  # a line whose ink fills less than this share of its image's rows is cut out of it
STRIP = 4  # times as wide as high; in a taller image, rows of ink are too fine to tell lines apart
LOOSEST_CROP = 4.5  # the most sizes of its writing that a line's image is high
SHEET = 300  # rows; a blank image this high is a blank page, and a lower one is a line with nothing to read


def lines_in(
    image: Image.Image, name: str, config: ReaderConfig, kind: str = "auto", sureness: Sureness | None = None
) -> tuple[list[Crop], bool]:
    """-> the lines of an image, as its ink shows them, and whether the whole image is the one line.

    A page that looks upside down is turned over. That look is learned from Latin writing, so a reader's `sureness` of
    the lines has the last word. Without one, a page of a right-to-left script is taken as it is.
    """
    whole = Crop.whole(image, name)
    if kind == "line" or (kind == "auto" and _is_plainly_one_line(whole.grey, name)):
        return [whole], True
    one_line = kind == "auto" and is_one_line(image)
    if one_line and np.count_nonzero(_inked_rows(whole.grey, name) > 0.05) >= LOOSE * HEIGHT:
        return [whole], True
    page = read_page(image, 1.0, most=MOST_PIXELS)
    if kind == "auto" and (image.height < SHEET if page is None else _is_line_with_neighbours(page)):
        return [whole], True
    if page is None:
        raise InputError(f"{name} is blank or shows no lines of writing.")
    crops = _page_lines(page, image.size, name, config)
    if page.turned_over and (lines := find_lines(flat := page.flat.turned_over())):
        as_given = _page_lines(replace(page, flat=flat, lines=lines), image.size, name, config)
        if sureness(as_given) >= sureness(crops) if sureness else config.direction == "rtl":
            crops = as_given
    return crops, False


def _is_line_with_neighbours(page: Page) -> bool:
    """Whether one line runs through the middle of a low image, and the others are only what a loose crop let in."""
    rows, main = len(page.flat.ink), max(page.lines, key=lambda line: line.ink)
    central = rows < LOOSEST_CROP * main.size and abs(np.median(main.middle) / rows - 0.5) < 0.15
    return bool(central) and all(line.ink < 0.5 * main.ink for line in page.lines if line is not main)


def _inked_rows(grey: np.ndarray, name: str) -> np.ndarray:
    """How much ink each of `HEIGHT` rows has, as a share of the fullest."""
    inked = (to_ink(grey, name) > 100).sum(1)
    return inked / max(1, inked.max())


def _is_plainly_one_line(grey: np.ndarray, name: str) -> bool:
    """Whether a strip's ink lies in one band. Most line images do, and tracing lines takes longer than reading one."""
    if grey.shape[1] < STRIP * len(grey):
        return False
    inked = np.convolve(_inked_rows(grey, name), [0.25, 0.5, 0.25], "same")
    edge, peak = round(0.2 * HEIGHT), int(inked.argmax())  # near the edges lie bits of the neighbouring lines
    slopes = inked[peak : HEIGHT - edge], inked[edge : peak + 1][::-1]
    falls_away = edge < peak < HEIGHT - edge and all((s - np.minimum.accumulate(s)).max() < 0.3 for s in slopes)
    return bool(falls_away and 0.25 * HEIGHT < np.count_nonzero(inked > 0.5 * inked.max()) < 0.6 * HEIGHT)


def _page_lines(page: Page, size: tuple[int, int], name: str, config: ReaderConfig) -> list[Crop]:
    """In reading order, column by column, with the letters' bodies where the reader's training lines had them."""
    lines, reach, body = _by_column(page, config.direction == "rtl"), REACH * page.lines[0].size, config.body
    longest = sorted(lines, key=lambda line: line.extent[0] - line.extent[1])[:15]
    strips = (to_ink(_strip(page, line, -reach, reach, size).grey, name) for line in longest)
    top, bottom = np.median([body_rows(ink / np.float32(255)) for ink in strips], 0) * 2 * reach / HEIGHT - reach
    height = (bottom - top) / (body[1] - body[0])
    return [_strip(page, line, top - body[0] * height, top + (1 - body[0]) * height, size) for line in lines]


def _by_column(page: Page, right_to_left: bool) -> list[TextLine]:
    """Lines are parted where a gutter runs down the page. A sliver of the facing page is left out."""
    lines, cols, size = page.lines, page.flat.ink.shape[1], page.lines[0].size
    inked = np.zeros((len(lines), cols), np.uint8)
    for row, line in zip(inked, lines):
        for piece in line.pieces:
            row[piece.cols] = 1
    crossing = cv2.morphologyEx(inked, cv2.MORPH_CLOSE, np.ones((1, int(0.6 * size) | 1), np.uint8)).sum(0)
    edges = np.flatnonzero(np.diff(crossing > 0.12 * crossing.max(), prepend=False, append=False)).reshape(-1, 2)
    if len(lines) < 8 or len(edges) < 2:
        return lines
    bounds, widest, parted = [0, *(edges[1:, 0] + edges[:-1, 1]) / 2, cols], np.diff(edges).max(), []
    for (first, last), left, right in list(zip(edges, bounds, bounds[1:]))[:: -1 if right_to_left else 1]:
        if last - first < 0.2 * widest and min(first, cols - last) < 2 * size:
            continue
        for line in lines:
            own = [piece for piece in line.pieces if left <= piece.cols.mean() < right]
            parted += [TextLine(own, line.middle, size)] if any(np.ptp(p.rows) > 0.35 * size for p in own) else []
    return parted or lines


def _strip(page: Page, line: TextLine, above: float, below: float, size: tuple[int, ...]) -> Crop:
    """The rows from `above` to `below` the line's middle, straightened."""
    (left, right), rim = line.extent, int(line.size / 4)
    cols = np.arange(max(0, left - rim), min(len(line.middle), right + rim))
    rows = (line.middle[cols] + np.arange(above, max(below, above + 4))[:, None]).astype(np.float32)
    across = np.broadcast_to(cols.astype(np.float32), rows.shape).copy()
    grey, inside = (cv2.remap(image, across, rows, cv2.INTER_LINEAR) for image in (page.flat.grey, page.flat.inside))
    grey[inside == 0] = np.percentile(grey, 75)
    place = partial(_to_image, page.to_image(page.flat.back), cols, rows[0])
    steps = np.linspace(0, len(cols), 2 + int(len(cols) / line.size / 4))
    rim_points = [(col, 0) for col in steps] + [(col, len(rows)) for col in steps[::-1]]
    return Crop(grey, place(np.array(rim_points)), size, place)


def _to_image(back: np.ndarray, cols: np.ndarray, tops: np.ndarray, points: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(along(cols, tops, points)[None], back)[0]
