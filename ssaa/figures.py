"""Stage 5: the generated word beside the highlighted references."""

from collections.abc import Sequence

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from scriptvit.errors import InputError
from ssaa.drawing import QUIET, TEXT, WARNING, Sheet, shorten
from ssaa.explanation import Explanation
from ssaa.pictures import SIGNED, UNSIGNED, colour_limit, paint

HIGH, WIDEST, NARROWEST, GAP, MARGIN = 76, 1440, 130, 26, 24  # pixels of the figure
LINE, NUMBERED, SHARPEST, MOST_ROWS = HIGH + 52, 5, 300, 400


def figure(rows: Sequence[Explanation], evidence: bool = True) -> Figure:
    """One row for each explanation: words, symbols or methods. All rows of a method share one colour scale."""
    if not 0 < len(rows) <= MOST_ROWS:
        raise InputError(f"The figure would have {len(rows)} rows: draw 1 to {MOST_ROWS}.")
    methods = list(dict.fromkeys(row.settings.method for row in rows))
    limits = {method: colour_limit([row for row in rows if row.settings.method == method]) for method in methods}
    signed = any(row.scores.min() < 0 for row in rows)
    first_column = max(190, min(520, max(_width(row.generated) for row in rows)))
    start, layouts = MARGIN + first_column + 2 * GAP, [_lay_out(row) for row in rows]
    heights = [LINE * (layout[-1][0] + 1) + 36 + 24 * evidence for layout in layouts]
    width = max(1120, start + max(left + wide for layout in layouts for _, left, wide in layout) + MARGIN)
    sheet, top = Sheet(width, sum(heights) + 84), 10.0
    for row, layout, height in zip(rows, layouts, heights):
        _draw_generated(sheet, row, top, first_column)
        sheet.text("References, each with its share of the score", top + 14, start, color=QUIET)
        places = [(top + 48 + LINE * line, start + left, wide) for line, left, wide in layout]
        _draw_references(sheet, row, places, limits[row.settings.method], signed)
        if evidence:
            line, fine = row.evidence or "These strokes have not been tested.", row.evidence and row.evidence.supported
            sheet.text(str(line), top + height - 20, MARGIN, color=TEXT if fine else WARNING)
        top += height
        sheet.image(np.full((1, 1), 215, np.uint8), top - 2, MARGIN, 1, width - 2 * MARGIN)
    limit, label = (limits[methods[0]], methods[0]) if len(methods) == 1 else (1.0, "score, on each method's own scale")
    scale = ScalarMappable(Normalize(-limit if signed else 0, limit), SIGNED if signed else UNSIGNED)
    bar = sheet.figure.colorbar(
        scale, sheet.axes(top + 32, MARGIN + 12, 11, 320), orientation="horizontal", extend="both" if signed else "max"
    )
    bar.ax.tick_params(labelsize=8)
    bar.ax.locator_params(nbins=5)
    own_scales = ", each image scaled by itself" if any(row.settings.scale_each_image for row in rows) else ""
    sheet.text(f"Colour of the ink: {label}{own_scales}", top + 18, MARGIN + 12, 9)
    sheet.text(f"Yellow marks the salient strokes; numbers rank the first {NUMBERED}.", top + 38, MARGIN + 380, 9)
    return sheet.figure


def _width(pixels: np.ndarray) -> float:
    return HIGH * pixels.shape[1] / pixels.shape[0]


def _lay_out(row: Explanation) -> list[tuple[int, float, float]]:
    """(line, left, room) for each reference."""
    places, line, left = [], 0, 0.0
    for word in row.references.words:
        room = max(NARROWEST, _width(word.source))
        if left and left + room > WIDEST:
            line, left = line + 1, 0.0
        places.append((line, left, room))
        left += room + GAP
    return places


def _draw_generated(sheet: Sheet, row: Explanation, top: float, room: float) -> None:
    chosen = row.settings.symbols
    part = "" if chosen is None else f"{' '.join(row.symbols[n] for n in chosen)} in "
    sheet.text(shorten(f"{part}“{row.text}”", int(room / 10)), top + 14, MARGIN, 12, weight="bold")
    shrink, pixels = min(1, room / _width(row.generated)), row.generated
    if chosen is not None:  # the other symbols fade
        symbol = np.searchsorted(row.edges, np.arange(pixels.shape[1]) + 0.5) - 1
        pixels = np.where(np.isin(symbol, np.mod(chosen, len(row.symbols))), pixels, 191 + pixels // 4)
    sheet.image(pixels, top + 48 + HIGH * (1 - shrink) / 2, MARGIN, HIGH * shrink, _width(pixels) * shrink)
    sheet.text(f"generated; {row.settings.method}", top + 66 + HIGH, MARGIN, 9, color=QUIET)


def _draw_references(sheet: Sheet, row: Explanation, places: list[tuple], limit: float, signed: bool) -> None:
    numbered = row.strokes.head(NUMBERED)
    for image, (word, (top, left, room)) in enumerate(zip(row.images, places)):
        height = min(len(word.source), SHARPEST)
        rim, zoom = round(0.08 * height), HIGH / height
        picture = paint(row, image, height, rim, 5, (), limit, signed)
        sheet.image(picture, top - rim * zoom, left - rim * zoom, *np.multiply(picture.shape[:2], zoom))
        sheet.text(f"{row.shares[image]:.0%}", top + HIGH + 18, left, weight="bold")
        sheet.text(shorten(word.name, int((room - 30) / 6.6)), top + HIGH + 18, left + 44, 8, color=QUIET)
        free = -np.inf
        for stroke in numbered[numbered.image == image].sort_values("left").to_dict("records"):
            rows, cols = (row.labels[image] == stroke["rank"]).nonzero()
            at = max(free, left + HIGH * cols[rows.argmin()] / len(word.source))
            sheet.text(
                str(stroke["rank"]),
                top + HIGH * rows.min() / len(word.source) - 12,
                at,
                9,
                ha="center",
                weight="bold",
                bbox={"boxstyle": "circle,pad=0.12", "fc": "white", "ec": QUIET, "lw": 0.6, "alpha": 0.85},
            )
            free = at + 17
