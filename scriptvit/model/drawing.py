"""What a generator drew for a batch of words, and how that becomes pictures of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from scriptvit.intake.level import DARKNESS, ZOOM
from scriptvit.model.config import SYMBOL_WIDTH
from scriptvit.model.letters import Frame
from scriptvit.model.stretch import finish, stretch

CELL_ROWS = 72  # px of a levelled word that are compared between two drawings
FAINTEST = 0.45  # a fainter hand is written this dark, since its faintness is the photo's
CROPPED_AT = 0.3  # of a word's darkest ink


@dataclass(frozen=True, eq=False)
class Written:
    """One finished word."""

    pixels: np.ndarray  # uint8 (row, col), dark on white, with no margin
    edges: np.ndarray  # (symbol + 1,) the columns at which its symbols begin and end
    middle: float | None  # the row half way up its small letters; None if the model fills its rows with every word
    lay: Callable[[Tensor], np.ndarray]  # takes values on the word's cells to the same places in `pixels`


@dataclass(frozen=True, eq=False)
class CellDrawing:
    """From a model that gives every symbol the same number of columns."""

    cells: Tensor  # ink (word, row, col)
    widths: Tensor | None  # (word, symbol), to which the cells are stretched
    symbols: int

    def finish(self, slant: float, darkness: float) -> list[Written]:
        return [self._written(number, pixels) for number, pixels in enumerate(finish(self.cells, self.widths))]

    def _written(self, number: int, pixels: np.ndarray) -> Written:
        widths, cols = None if self.widths is None else self.widths[number, None], pixels.shape[1]
        ends = np.cumsum([0, *([1] * self.symbols if widths is None else widths[0].tolist())], dtype=float)

        def lay(values: Tensor) -> np.ndarray:
            return (values if widths is None else stretch(values[None], widths, cols)[0]).cpu().numpy()

        return Written(pixels, ends * cols / ends[-1], None, lay)


@dataclass(frozen=True, eq=False)
class GlyphDrawing:
    """From the flow generator: upright words at their own size."""

    ink: Tensor  # (word, row, col), `ZOOM` times the frame, as smooth as the synthesis network draws
    frame: Frame
    edges: Tensor  # (word, symbol + 1) columns of the plane
    with_pen: Callable[[], Tensor]  # -> `ink` with the pen's grain and edge

    @cached_property
    def cells(self) -> Tensor:
        """(word, row, col) with the same columns for each symbol, so that a wider first letter moves no other."""
        frame, edges = self.frame, self.edges
        share = (torch.arange(SYMBOL_WIDTH, device=edges.device) + 0.5) / SYMBOL_WIDTH
        cols = (edges[:, :-1, None] + edges.diff(dim=1)[..., None] * share).flatten(1)
        rows = torch.arange(CELL_ROWS, device=edges.device) + 0.5 - CELL_ROWS / 2
        places = (cols[:, None] - frame.left) / frame.cols, (rows[:, None] - frame.top) / frame.rows
        grid = 2 * torch.stack(torch.broadcast_tensors(*places), 3) - 1
        return F.grid_sample(F.avg_pool2d(self.ink[:, None], ZOOM), grid, align_corners=False)[:, 0]

    def finish(self, slant: float, darkness: float) -> list[Written]:
        """Give the words back the slant and the darkness that levelling took from their hand."""
        inks = (self.with_pen() * (255 * max(FAINTEST, darkness) / DARKNESS) + 0.5).clamp(0, 255).byte().cpu().numpy()
        return [self._written(ink, edges, slant) for ink, edges in zip(inks, self.edges.cpu().numpy())]

    def _written(self, ink: np.ndarray, edges: np.ndarray, slant: float) -> Written:
        middle, origin = -ZOOM * self.frame.top, -ZOOM * self.frame.left
        left, top, wide, high = _inked_box(ink, 0.03)
        room = int(abs(slant) * max(abs(top - middle), abs(top + high - middle))) + 2
        shear = np.array([[1, -slant, room + slant * (middle - top - 0.5)], [0, 1, 0]])
        word = cv2.warpAffine(
            ink[top : top + high, left : left + wide], shear, (wide + 2 * room, high), flags=cv2.INTER_CUBIC
        )
        first, start, cols, rows = _inked_box(word, CROPPED_AT)
        origin, middle = origin - left + room - first, middle - top - start

        def lay(values: Tensor) -> np.ndarray:
            down, across = np.indices((rows, cols)) + 0.5
            upright = (across - origin + slant * (down - middle)) / ZOOM
            places = (
                np.interp(upright, edges, SYMBOL_WIDTH * np.arange(len(edges))),
                (down - middle) / ZOOM + CELL_ROWS / 2,
            )
            return cv2.remap(values.cpu().numpy(), np.dstack(places).astype(np.float32) - 0.5, None, cv2.INTER_LINEAR)

        inner = (origin + ZOOM * edges[1:-1]).clip(0, cols)
        return Written(
            255 - word[start : start + rows, first : first + cols], np.array([0, *inner, cols], float), middle, lay
        )


def cropped_to_ink(word: np.ndarray) -> np.ndarray:
    left, top, wide, high = _inked_box(255 - word, CROPPED_AT)
    return word[top : top + high, left : left + wide]


def _inked_box(ink: np.ndarray, share: float) -> Sequence[int]:
    """(left, top, width, height) of the pixels with more than this share of the darkest ink; all, if there are none."""
    box = cv2.boundingRect((ink > int(share * ink.max())).view(np.uint8))
    return box if box[2] else (0, 0, *ink.shape[::-1])


Drawing = CellDrawing | GlyphDrawing
