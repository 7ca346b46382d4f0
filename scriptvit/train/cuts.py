"""Giving each pixel of a transcribed, levelled word to the glyph that it belongs to."""

from collections.abc import Sequence

import cv2
import numpy as np
from skimage.segmentation import watershed

from scriptvit.model.glyphs import ABOVE, DOT, GlyphSet

INKED = 50  # of 255
CORE = 4  # rows above and below the middle, in which letters stand side by side and do not overhang
SNAP = 3.2  # px: how readily a cut moves to a column with less ink
WHOLE = 0.8  # a piece of ink with this share in one symbol's columns is all that symbol's
MARK_REACH = 16  # px: how far to the side of its letter a mark can be


def symbol_edges(ink: np.ndarray, middle: float, centres: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """(symbol + 1,) columns. Neighbours share the room between their `centres` by their usual `widths`."""
    cuts = centres[:-1] + np.diff(centres) * widths[:-1] / (widths[:-1] + widths[1:])
    weights = 0.3 + np.exp(-(((np.arange(len(ink)) - middle) / (2 * CORE)) ** 2))
    crossed, cols = weights @ ink, np.arange(ink.shape[1]) + 0.5
    cost = crossed / (crossed.mean() + 1e-6) + ((cols - cuts[:, None]) / SNAP) ** 2
    return np.maximum.accumulate(np.concatenate([[0], cols[cost.argmin(1)], [ink.shape[1]]]))


def own_pixels(
    ink: np.ndarray, middle: float, edges: np.ndarray, symbols: Sequence[int], glyphs: GlyphSet, space: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """uint8 ink at the model's scale -> each pixel's glyph, counted as `GlyphSet.spell` counts; and which were found.

    Letters grow from the middle of their columns along the ink, so a loop that hangs under a neighbour stays with its
    letter. Loose pieces above a letter that has a mark are that mark. None if a letter has no ink, or if a mark other
    than a dot cannot be told from its letter.
    """
    mask, (spelt, positions) = ink > INKED, glyphs.spell(symbols)
    count, pieces, boxes, centres = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    letters = np.flatnonzero(np.diff(positions, prepend=-1))
    written, cols = np.asarray(symbols) != space, np.arange(ink.shape[1]) + 0.5
    middles, reach = (edges[1:] + edges[:-1]) / 2, np.diff(edges) / 2
    outside = np.where(written[:, None], np.abs(cols - middles[:, None]) - reach[:, None], np.inf)
    column = outside.argmin(0)  # the symbol that each column belongs to
    inner = outside.min(0) < -0.35 * reach[column]
    amounts = np.bincount((pieces * len(symbols) + column)[mask], ink[mask], count * len(symbols)).reshape(count, -1)
    owner = np.full(count, -1)
    above = [n for n, glyph in enumerate(spelt) if glyphs.names[glyph] in ABOVE and n not in letters]
    for piece in range(1, count) if above else ():
        _, top, wide, high, _ = boxes[piece]
        if top + high < middle - CORE / 2 and max(wide, high) < 14 and amounts[piece].argmax() in _tall(amounts, piece):
            apart = np.abs(centres[piece, 0] - 1 - middles[positions[above]])
            owner[piece] = above[apart.argmin()] if apart.min() < MARK_REACH else -1
    free = mask & (owner[pieces] < 0)
    seeded = free & inner & (np.abs(np.arange(len(ink)) + 0.5 - middle) < CORE)[:, None]
    bare = np.bincount(column, seeded.any(0), len(symbols)) == 0  # such as a full stop or a quote
    seeded |= free & inner & bare[column]
    whole = (amounts.max(1) >= WHOLE * amounts.sum(1)) & (
        np.sort(amounts, 1)[:, :-1] <= 0.4 * amounts.sum(0).min()
    ).all(1)
    whole |= np.bincount(pieces[seeded], minlength=count) == 0
    owner = np.where((owner < 0) & whole, letters[amounts.argmax(1)], owner)
    labels = np.where(owner[pieces] >= 0, owner[pieces] + 1, seeded * (letters[column] + 1)) * mask
    if (labels[mask] == 0).any():
        labels = watershed(np.zeros(ink.shape, np.uint8), labels, connectivity=2, mask=mask)
    found = np.bincount(labels.ravel(), minlength=len(spelt) + 1)[1:] > 0
    optional = [
        not written[p] or (glyphs.names[g] == DOT and n not in letters)
        for n, (g, p) in enumerate(zip(spelt, positions))
    ]
    if not (found | optional).all():
        return None
    # Paper and the strokes' faint edges go to the nearest ink.
    _, nearest = cv2.distanceTransformWithLabels(
        (labels == 0).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return (labels[labels > 0] - 1).astype(np.uint8)[nearest - 1], found


def _tall(amounts: np.ndarray, piece: int) -> np.ndarray:
    """The symbols that have other ink than this piece. The only ink of a quote is not a neighbour's mark."""
    return np.flatnonzero(amounts.sum(0) > 1.5 * amounts[piece])
