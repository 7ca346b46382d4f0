"""How much the ink of a page looks like writing.

Refusing real writing is the worse error, and any one sign of it can be missing from a real page. So no sign decides
alone: each gives a bounded vote, and the votes are added.
"""

import cv2
import numpy as np

from scriptvit.intake.page.flat import Flat, stroke_widths
from scriptvit.intake.page.lines import Piece, TextLine, share_on_lines

NOT_WRITING = 0.0  # below this sum a picture is refused
DOUBTFUL = 2.5  # and below this one it is used with a warning
AGAINST, FOR = -2.5, 1.5  # the bounds of one vote


def likeness(page: Flat, lines: list[TextLine]) -> float:
    """From `NOT_WRITING` up it is writing. A drawing or a keyboard beside some clear lines only makes it doubtful."""
    if (whole := _votes(page, lines)) >= NOT_WRITING:
        return whole
    clear = [line for line in lines if line.strokes >= 15 and share_on_lines([line]) > 0.62]
    return NOT_WRITING if len(clear) >= 3 and _votes(page, clear) >= NOT_WRITING else whole


def _votes(page: Flat, lines: list[TextLine]) -> float:
    """The sum of the votes. Each is 0 where a sign is about as usual in writing as in scenes and textures."""
    ink = np.zeros_like(page.ink)
    for line in lines:
        ink[line.pixels()] = 1
    votes = (
        np.log(max(_contrast(page, ink, lines[0].size), 0.1) / 6.5) / 0.3,
        (page.grain - 0.18) / 0.1,
        (share_on_lines(lines) - 0.62) / 0.07,
        np.log(2.8 / _unevenness(ink)) / 0.3,
        min(0, (_stroke_rate(lines) - 0.85) / 0.15),  # textures have many strokes too, so this only counts against
    )
    return AGAINST if _is_spots(lines) else float(np.clip(votes, AGAINST, FOR).sum())


def _contrast(flat: Flat, ink: np.ndarray, size: float) -> float:
    """How far the strokes lie below what is around them, over how much that varies. Scenes and textures score low."""
    reach = int(size) | 1
    near, edge = (cv2.dilate(ink, np.ones((side, side), np.uint8))[::2, ::2] for side in (max(9, reach), 5))
    around, light = (near > edge) & (flat.inside[::2, ::2] > 0), np.log(flat.grey[::2, ::2] + np.float32(10))
    sums, counts = (cv2.blur(values.astype(np.float32), (reach, reach)) for values in (light * around, around))
    below = sums / (counts + 1e-6) - light
    strokes = below[(ink[::2, ::2] > 0) & (counts > 0.01)]
    return float(strokes.mean() / (np.abs(below[around]).mean() + 1e-4)) if len(strokes) else 0.0


def _stroke_rate(lines: list[TextLine]) -> float:
    """Strokes for each stretch of ink as long as the writing is high. Creases and wood grain run on without a break."""
    inked = sum(len(np.unique(line.pixels()[1])) for line in lines)
    return sum(line.strokes for line in lines) * lines[0].size / inked


def _unevenness(ink: np.ndarray) -> float:
    """How many times wider than usual the broadest parts of the ink are. One pen gives about 2, and blots far more."""
    widths = stroke_widths(ink > 0)
    return float(np.quantile(widths, 0.9, weights=widths**2, method="inverted_cdf") / np.median(widths))


def _is_spots(lines: list[TextLine]) -> bool:
    """Whether most of the ink is in many round, filled things, such as coins."""
    spots = [
        piece for line in lines for piece in line.pieces if np.ptp(piece.rows) > 0.6 * line.size and _is_disc(piece)
    ]
    return len(spots) >= 8 and sum(len(piece.rows) for piece in spots) > 0.5 * sum(line.ink for line in lines)


def _is_disc(piece: Piece) -> bool:
    if not 0.75 < np.ptp(piece.cols) / np.ptp(piece.rows) < 1.33:
        return False
    hull = cv2.convexHull(np.stack([piece.cols, piece.rows], 1).astype(np.int32))
    area = cv2.contourArea(hull)
    return bool(area > 0.8 * np.pi * cv2.minEnclosingCircle(hull)[1] ** 2 and len(piece.rows) > 0.6 * area)
