"""Flat ink -> lines of writing, each with the pieces of ink that belong to it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from scriptvit.intake.page.flat import Flat

SIZE = 8  # lines are traced at a scale at which the writing is this many pixels high
MOST_PIECES = 40_000
GOOD_FIT = 0.69  # `share_on_lines` from which no other size is tried


@dataclass(frozen=True, eq=False)
class Piece:
    """Connected ink, or the part of it that lies in one line."""

    rows: np.ndarray
    cols: np.ndarray
    torn: bool  # whether it runs on into another line


@dataclass(frozen=True, eq=False)
class TextLine:
    pieces: list[Piece]
    middle: np.ndarray  # (col,) the row of the letters' middles, for every column of the page
    size: float  # the usual height of a piece of ink on this page

    @cached_property
    def extent(self) -> tuple[int, int]:
        return min(int(p.cols.min()) for p in self.pieces), max(int(p.cols.max()) for p in self.pieces) + 1

    @cached_property
    def ink(self) -> int:
        """How many pixels it has."""
        return sum(len(piece.rows) for piece in self.pieces)

    @cached_property
    def strokes(self) -> int:
        """How many strokes its middle crosses: about two for each letter."""
        rows, cols = self.pixels()
        crossed = np.unique(cols[np.abs(rows - self.middle[cols]) <= 0.5])
        return int(np.count_nonzero(np.diff(crossed) > 1)) + 1

    def pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows and the columns of all its ink."""
        return np.concatenate([p.rows for p in self.pieces]), np.concatenate([p.cols for p in self.pieces])

    @property
    def density(self) -> float:
        """Pixels for each column."""
        return self.ink / (self.extent[1] - self.extent[0])


def find_lines(page: Flat, only_one: bool = False) -> list[TextLine]:
    """From the top down. A line is a ridge of the ink's density, smeared along the writing."""
    pieces, size = _pieces(page)
    if not pieces:
        return []
    mask = np.zeros_like(page.ink)
    for piece in pieces:
        mask[piece.rows, piece.cols] = 255
    lines = _traced(pieces, mask, size, only_one)
    if 0 < len(lines) <= 60 and not only_one and (fit := share_on_lines(lines)) < GOOD_FIT:
        # Pieces mislead about the size where a thin pen breaks its letters up, and where few words have long loops.
        factors = (0.6, 1.7) if len(pieces) < 200 else (1.7,)
        other = max((_traced(pieces, mask, size * factor, False) for factor in factors), key=share_on_lines)
        lines = other if share_on_lines(other) > max(GOOD_FIT, fit + 0.07) else lines
    return lines


def share_on_lines(lines: list[TextLine]) -> float:
    """The share of the ink that lies close to the middle of its line: about a half for ink that is strewn evenly."""
    pixels = [(line, *line.pixels()) for line in lines]
    close = sum(np.count_nonzero(np.abs(rows - line.middle[cols]) < 0.35 * line.size) for line, rows, cols in pixels)
    return close / max(1, sum(line.ink for line in lines))


def _traced(pieces: list[Piece], mask: np.ndarray, size: float, only_one: bool) -> list[TextLine]:
    shrink = min(1.0, SIZE / size)
    small = cv2.resize(mask, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA).astype(np.float32)
    ridges = _joined(_ridges(small, size * shrink), size * shrink)
    ridges = sorted(ridges, key=lambda ridge: -ridge.shape[1])[: 1 if only_one else None]
    if not ridges:
        return []
    columns = (np.arange(mask.shape[1]) + 0.5) * shrink - 0.5
    middles = np.stack([(np.interp(columns, *ridge) + 0.5) / shrink for ridge in ridges])
    ends = (np.array([(ridge[0][0], ridge[0][-1]) for ridge in ridges]) + 0.5) / shrink
    lines = _filled(pieces, middles, ends, size)
    real = [number for number, line in lines.items() if not _is_specks(line, list(lines.values()))]
    if real and len(real) < len(ridges):  # the ink of the others goes to the real lines near it
        lines = _filled(pieces, middles[real], ends[real], size)
    return sorted(lines.values(), key=lambda line: float(np.median(line.middle[slice(*line.extent)])))


def _filled(pieces: list[Piece], middles: np.ndarray, ends: np.ndarray, size: float) -> dict[int, TextLine]:
    """By their place in `middles`, the lines that get a piece as large as a letter."""
    members: list[list[Piece]] = [[] for _ in middles]
    for piece in pieces:
        for line, part in _assigned(piece, middles, ends, size):
            members[line].append(part)
    return {
        number: TextLine(own, middles[number], size)
        for number, own in enumerate(members)
        if any(np.ptp(piece.rows) > 0.35 * size for piece in own)
    }


def _is_specks(line: TextLine, lines: list[TextLine]) -> bool:
    """Whether it has less ink than a letter or two, or is a thin row of accents and loops beside a fuller line."""
    left, right = line.extent
    if line.ink < 1.2 * line.size * max(lines, key=lambda other: other.ink).density:
        return line.ink < 0.1 * max(other.ink for other in lines)
    middle = (left + right) // 2
    return any(
        other.extent[0] < middle < other.extent[1]
        and abs(other.middle[middle] - line.middle[middle]) < 1.4 * line.size
        and line.density < 0.4 * other.density
        and line.ink < 0.25 * other.ink
        for other in lines
    )


def _pieces(page: Flat) -> tuple[list[Piece], float]:
    """Faint ink counts where it hangs on to strong ink, so that hairlines stay and stains and show-through go."""
    mask = (page.ink > 0.7 * page.level).view(np.uint8)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
    if not 1 < count < 5 * MOST_PIECES:
        return [], 0.0
    places = np.flatnonzero(mask)
    owners = labels.ravel()[places]
    width, height, area = stats[:, 2:].T
    strong = np.bincount(owners, page.ink.ravel()[places] > 1.5 * page.level, count)
    kept = (strong >= 0.08 * area) & (area >= 4) & (strong > 0)
    letters = np.flatnonzero(kept & (height >= 5) & (width < 15 * height) & (height < 8 * width))
    if not len(letters) or kept.sum() > MOST_PIECES:
        return [], 0.0
    # Pieces count by their ink, up to that of a large one: neither a spray of specks nor a border sets the size.
    large = np.quantile(area[letters], 0.65, weights=np.sqrt(area[letters]), method="inverted_cdf")
    weights = np.minimum(area[letters], large).astype(float)
    size = float(np.quantile(height[letters], 0.5, weights=weights, method="inverted_cdf"))
    size = min(size, 0.6 * _pitch(mask, size))
    kept &= (area >= (size / 16) ** 2) & (height < 7 * size) & ((width < 3 * size) | (width < 14 * height))
    if page.on_desk:  # what is left of the sheet's own edge
        near = cv2.erode(page.inside, np.ones((int(0.012 * max(mask.shape)) | 1,) * 2, np.uint8)).ravel()[places] == 0
        kept &= np.bincount(owners, near, count) < 0.5 * area
    groups = np.split(places[owners.argsort(kind="stable")], area[1:-1].cumsum())
    positions = (np.divmod(groups[n - 1], mask.shape[1]) for n in np.flatnonzero(kept))
    return [Piece(rows, cols, False) for rows, cols in positions], size


def _pitch(mask: np.ndarray, size: float) -> float:
    """The distance from line to line, where they are so close that they run into each other; else infinity."""
    strips = cv2.resize(mask.astype(np.float32), (8, len(mask)), interpolation=cv2.INTER_AREA)
    strips -= cv2.blur(strips, (1, int(2 * size) | 1))
    lags = np.arange(max(1, int(0.5 * size)), min(len(mask) // 2, int(1.7 * size)))
    likeness = [(strips[lag:] * strips[:-lag]).sum() for lag in lags]
    return float(lags[np.argmax(likeness)]) if max(likeness, default=0) > 0.25 * (strips**2).sum() else np.inf


def _ridges(small: np.ndarray, size: float) -> list[np.ndarray]:
    """-> each ridge as (2, point): its columns and rows."""
    density = cv2.GaussianBlur(small, (0, 0), 1.5 * size, sigmaY=0.3 * size, borderType=cv2.BORDER_CONSTANT)
    highest = cv2.dilate(density, np.ones((int(1.3 * size) | 1, 1), np.uint8))
    crest = (density >= highest) & (density > 0.22 * np.median(density[small > 0]))
    count, labels = cv2.connectedComponents(cv2.dilate(crest.view(np.uint8), np.ones((2, 1), np.uint8)))
    rows, cols = crest.nonzero()
    owners, found = labels[rows, cols], []
    for label in range(1, count):
        own = owners == label
        at, inverse, counts = np.unique(cols[own], return_inverse=True, return_counts=True)
        if len(at) > size:
            found.append(
                (float(density[rows[own], cols[own]].sum()), np.stack([at, np.bincount(inverse, rows[own]) / counts]))
            )
    return [ridge for _, ridge in sorted(found, key=lambda pair: -pair[0])]


def _joined(ridges: list[np.ndarray], size: float) -> list[np.ndarray]:
    """Weaker ridges join a stronger one that they continue, and give way to one that they run close beside."""
    lines: list[np.ndarray] = []
    for ridge in ridges:
        line = _absorb(ridge, lines, size)
        while line is not None and (grown := _absorb(line, lines, size, bridge=True)) is not None:
            line = grown
        lines += [] if line is None else [line]
    return [
        np.stack([cols, cv2.GaussianBlur(rows[None], (0, 0), size, borderType=cv2.BORDER_REPLICATE)[0]])
        for cols, rows in lines
    ]


def _absorb(ridge: np.ndarray, lines: list[np.ndarray], size: float, bridge: bool = False) -> np.ndarray | None:
    """Without `bridge`: the ridge, or None if it is a row of ascenders. With it: the ridge joined to a line, if any."""
    for number, line in enumerate(lines):
        gap = max(line[0, 0] - ridge[0, -1], ridge[0, 0] - line[0, -1])
        if not bridge:
            beside = (ridge[0] >= line[0, 0]) & (ridge[0] <= line[0, -1])
            if (
                beside.mean() > 0.6
                and np.abs(np.interp(ridge[0, beside], *line) - ridge[1, beside]).mean() < 1.05 * size
            ):
                return None
        elif -2 * size < gap < 10 * size:
            first, second = sorted((line, ridge), key=lambda part: part[0].mean())
            if abs(first[1, -int(2 * size) :].mean() - second[1, : int(2 * size)].mean()) < 0.75 * size:
                del lines[number]
                return np.hstack([first, second[:, second[0] > first[0, -1]]])
    return None if bridge else ridge


def _assigned(piece: Piece, middles: np.ndarray, ends: np.ndarray, size: float) -> list[tuple[int, Piece]]:
    """A piece goes to the nearest line. One that lies on the middles of several is torn between them."""
    row, col = piece.rows.mean(), int(piece.cols.mean())
    beyond = np.maximum(ends[:, 0] - col, col - ends[:, 1]).clip(0)
    below = row - middles[:, col]
    far = np.where(below > 0, 1.25, -1.0) * below + beyond  # dots and accents stand above their letters
    near = np.argsort(far)[:4]
    if far[near[0]] > 2 * size:
        return []
    if np.ptp(piece.rows) < 0.8 * size:
        return [(int(near[0]), piece)]
    off = np.abs(piece.rows - middles[near[:, None], piece.cols]) + beyond[near, None]
    on = (off < 0.2 * size).sum(1)
    crossed = np.flatnonzero(on > 0.3 * on.max())
    if len(crossed) < 2:
        return [(int(near[on.argmax()]), piece)]
    owner = crossed[off[crossed].argmin(0)]
    return [(int(near[n]), Piece(piece.rows[owner == n], piece.cols[owner == n], True)) for n in np.unique(owner)]
