"""A sheet on which pictures and text are placed in pixels from the top left."""

import io
import threading
import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.transforms import Bbox, TransformedBbox

from scriptvit.command import printable

DPI = 100
TEXT, QUIET, WARNING = "#202020", "#606060", "#a03000"
_rendering = threading.Lock()  # matplotlib is not thread-safe


class Picture(Figure):
    """A matplotlib figure that shows itself in a notebook without pyplot."""

    def _repr_png_(self) -> bytes:
        return as_png(self)


class Sheet:
    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = round(width), round(height)
        self.figure = Picture((self.width / DPI, self.height / DPI), DPI, facecolor="white", layout="none")  # type: ignore[arg-type]

    def _box(self, top: float, left: float, height: float, width: float) -> tuple[float, float, float, float]:
        return left / self.width, 1 - (top + height) / self.height, width / self.width, height / self.height

    def image(self, pixels: np.ndarray, top: float, left: float, height: float, width: float) -> None:
        """uint8 (row, col) or (row, col, colour), kept at its own resolution for whoever saves the figure larger."""
        box = TransformedBbox(Bbox.from_bounds(*self._box(top, left, height, width)), self.figure.transFigure)
        image = BboxImage(box, interpolation="hanning", origin="upper")
        image.set_data(pixels if pixels.ndim == 3 else np.dstack([pixels] * 3))
        self.figure.add_artist(image)

    def text(self, words: str, top: float, left: float, size: float = 10, **style: Any) -> None:
        x, y, _, _ = self._box(top, left, 0, 0)
        style = {"va": "center", "color": TEXT} | style
        self.figure.text(x, y, printable(words), size=size, parse_math=False, usetex=False, **style)

    def axes(self, top: float, left: float, height: float, width: float) -> Axes:
        return self.figure.add_axes(self._box(top, left, height, width))


def shorten(text: str, most: int) -> str:
    """
    >>> shorten("a-very-long-name.png", 9)
    'a-ve….png'
    """
    return text if len(text) <= most else f"{text[: (most - 1) // 2]}…{text[len(text) - most // 2 :]}"


def render(figure: Figure, format: str) -> bytes:
    options: dict = {"pil_kwargs": {"compress_level": 3}, "dpi": figure.dpi} if format == "png" else {"dpi": 300}
    with _rendering, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer := io.BytesIO(), format=format, **options)
    return buffer.getvalue()


def as_png(figure: Figure) -> bytes:
    return render(figure, "png")
