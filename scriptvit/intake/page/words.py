"""Lines of ink -> words, with their dots and accents."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from scriptvit.intake.page.flat import Flat, shift, turn, warped
from scriptvit.intake.page.lines import Piece, TextLine
from scriptvit.metrics.traits import slant

JOIN = 0.07  # the gap that stands for a join between letters
NARROWEST, USUAL, WIDEST = 0.22, 0.55, 1.3  # gaps that part words, in the page's `size`


@dataclass(frozen=True, eq=False)
class Cut:
    """Some writing, cut from a page."""

    clean: np.ndarray  # uint8 (row, col), dark on white
    back: np.ndarray  # (3, 3) on (col, row, 1), to the photo
    sure: float  # from 0 to 1: how plainly it is one whole word and nothing else
    space: float  # the gap to the next word of its line, in pixels; NaN for the last


def find_cuts(page: Flat, lines: list[TextLine]) -> list[Cut]:
    """In reading order. The gap that parts words is learned from the page's own gaps."""
    if not lines:
        return []
    size, lean = lines[0].size, _lean(page, lines)
    chains = [_chain(line, lean) for line in lines]
    parting = _parting(np.concatenate([gaps for _, gaps, _ in chains]) / size) * size
    cuts = []
    for line, (letters, gaps, marks) in zip(lines, chains):
        edges = [0, *(np.flatnonzero(gaps > parting) + 1), len(letters)]
        words = [letters[start:end] for start, end in pairwise(edges)]
        spans = np.array(
            [(min(_span(p, line, lean)[0] for p in w), max(_span(p, line, lean)[1] for p in w)) for w in words]
        )
        for mark in marks:
            left, right = _span(mark, line, lean)
            away = np.maximum(1.5 * (spans[:, 0] - right), left - spans[:, 1])
            if away.min() < max(parting, 0.7 * size):
                words[away.argmin()].append(mark)
        around = np.array([np.inf, *gaps, np.inf])
        for number, (word, (start, end)) in enumerate(zip(words, pairwise(edges))):
            outer, inner = min(around[start], around[end]) / parting, gaps[start : end - 1].max(initial=0) / parting
            sure = np.interp(outer, [1, 1.5], [0.3, 1]) * np.interp(inner, [0.45, 1], [1, 0.25])
            space = spans[number + 1, 0] - spans[number, 1] if number + 1 < len(words) else np.nan
            if max(np.ptp(piece.rows) for piece in word) > 0.25 * size and (
                cut := cut_out(page, line, word, sure, space)
            ):
                cuts.append(cut)
    return cuts


def _lean(page: Flat, lines: list[TextLine]) -> float:
    """Columns to the right for each row up."""
    line = max(lines, key=lambda line: len(line.pieces))
    row = int(np.median(line.middle))
    band = page.ink[max(0, row - int(3 * line.size)) : row + int(3 * line.size), slice(*line.extent)]
    return float(np.tan(np.radians(np.nan_to_num(slant(band / np.float32(255), 1.0)).clip(-45, 55))))


def _upright(piece: Piece, line: TextLine, lean: float) -> tuple[np.ndarray, np.ndarray]:
    below = piece.rows - line.middle[piece.cols]
    return below, piece.cols + lean * below


def _span(piece: Piece, line: TextLine, lean: float) -> tuple[float, float]:
    cols = _upright(piece, line, lean)[1]
    return cols.min(), cols.max()


def _chain(line: TextLine, lean: float) -> tuple[list[Piece], np.ndarray, list[Piece]]:
    """-> the letters from left to right, the gaps between them, and the marks.

    A gap is the mean of that between the whole letters and that between their bodies, since loops overhang spaces.
    """
    letters, spans, marks = [], [], []
    for piece in line.pieces:
        below, cols = _upright(piece, line, lean)
        body = cols[np.abs(below) < 0.33 * line.size]
        comma = below.min() > 0 and np.ptp(below) < 0.7 * line.size and np.ptp(cols) < 0.4 * line.size
        if len(body) and not comma and max(np.ptp(below), np.ptp(cols) / 2) > 0.22 * line.size:
            letters.append(piece)
            spans.append((body.min(), body.max(), cols.min(), cols.max()))
        else:
            marks.append(piece)
    if not letters:
        return marks, np.zeros(len(marks) - 1), []
    order = np.argsort([span[0] for span in spans])
    ends = np.array(spans)[order]
    gaps = np.minimum.accumulate(ends[::-1, ::2])[::-1][1:] - np.maximum.accumulate(ends[:, 1::2])[:-1]
    return [letters[n] for n in order], gaps.clip(0) @ [0.6, 0.4], marks


def _parting(gaps: np.ndarray) -> float:
    """Otsu's threshold between the gaps within words and those between them, kept to what hands really do."""
    if len(gaps) < 3:
        return USUAL
    joins = np.full(len(gaps) // 2, JOIN)  # a joined-up hand shows no gaps within its words
    values = np.sqrt(np.sort([*gaps, *joins]).clip(JOIN, 2))
    below = np.arange(1, len(values))
    low, high = values.cumsum()[:-1] / below, values[::-1].cumsum()[-2::-1] / below[::-1]
    best = (below * below[::-1] * (high - low) ** 2).argmax()
    return float(np.clip(((low[best] + high[best]) / 2) ** 2, NARROWEST, WIDEST))


def cut_out(page: Flat, line: TextLine, pieces: list[Piece], sure: float = 1, space: float = np.nan) -> Cut | None:
    """These pieces alone, with their faint edges, levelled where their line slopes."""
    rows, cols = (np.concatenate([getattr(piece, name) for piece in pieces]) for name in ("rows", "cols"))
    top, left = max(0, rows.min() - 3), max(0, cols.min() - 3)
    window = np.s_[top : rows.max() + 4, left : cols.max() + 4]
    own = np.zeros_like(page.ink[window])
    own[rows - top, cols - left] = 1
    around = cv2.dilate(own, np.ones((5, 5), np.uint8))
    reach = int(min(0.8 * line.size, 0.025 * page.ink.shape[1]))  # a word this near a side may be cut off by it
    beside = page.inside[int(rows.mean()), max(0, cols.min() - reach) : cols.max() + reach]
    at_edge = (around > page.inside[window]).any() or beside.sum() < np.ptp(cols) + 2 * reach
    at_edge &= len(page.ink) > 4 * line.size  # a line image is cropped that closely by design
    sure *= (0.15 if at_edge else 1) * (0.3 if any(piece.torn for piece in pieces) else 1)
    first, last = line.extent
    near = np.arange(max(first, cols.min() - int(5 * line.size)), min(last, cols.max() + int(5 * line.size)))
    slope = np.polyfit(near, line.middle[near], 1)[0] if len(near) > 7 * line.size else 0
    forth = turn(np.arctan(slope) if abs(slope) > 0.03 else 0)
    placed = np.stack([cols - left, rows - top], 1) @ forth[:2, :2].T
    forth = shift(*-np.floor(placed.min(0))) @ forth
    shape = np.ceil(placed.max(0)) - np.floor(placed.min(0)) + 1
    ink = warped(page.ink[window] * around, forth, (int(shape[1]), int(shape[0])))
    return (
        Cut(255 - ink, page.back @ shift(left, top) @ np.linalg.inv(forth), float(sure), space) if ink.any() else None
    )
