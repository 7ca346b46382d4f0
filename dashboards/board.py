"""An explanation as one picture, and what lies under each of its points."""

import base64
import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import ssaa

HIGH, RIM, CAPTION, MARGIN, STEP, NUMBERED = 76, 7, 24, 14, 6, 5
INK, QUIET, BLUE = "#202020", "#606060", (110, 200, 255)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)


def data_url(picture: Image.Image) -> str:
    picture.save(buffer := io.BytesIO(), "PNG", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _filled(corners: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    mask = Image.new("L", (shape[1], shape[0]))
    ImageDraw.Draw(mask).polygon(corners[:, ::-1].ravel().tolist(), 1)
    return np.asarray(mask) > 0


@dataclass(frozen=True)
class Board:
    """The generated word on top, and the references in lines under it. The layout depends on the style alone."""

    words: Sequence[Any]
    width: int
    high: int
    places: tuple[tuple[int, int, int], ...]  # (top, left, width) of each reference

    @classmethod
    def of(cls, words: Sequence[Any], width: int, high: int = HIGH) -> Board:
        aspects = [word.source.shape[1] / len(word.source) for word in words]
        high = min(high, int((width - 2 * MARGIN) / max(aspects)))
        places, top, left = [], high + 2 * CAPTION + 2 * MARGIN, MARGIN
        for aspect in aspects:
            wide = max(1, round(high * aspect))
            if left > MARGIN and left + max(wide, 110) > width - MARGIN:
                top, left = top + high + CAPTION + MARGIN + RIM, MARGIN
            places.append((top, left, wide))
            left += max(wide, 110) + 2 * MARGIN
        return cls(words, width, high, tuple(places))

    @property
    def height(self) -> int:
        return self.places[-1][0] + self.high + CAPTION + MARGIN

    def _zoom(self, result: ssaa.Explanation) -> float:
        return min(self.high / len(result.generated), (self.width - 2 * MARGIN) / result.generated.shape[1])

    def picture(self, result: ssaa.Explanation, stage: int = 5, marked: Collection[int] = ()) -> Image.Image:
        sheet, zoom = Image.new("RGB", (self.width, self.height), "white"), self._zoom(result)
        pen, size = ImageDraw.Draw(sheet), np.maximum(1, np.multiply(result.generated.shape[::-1], zoom).round())
        sheet.paste(
            Image.fromarray(result.generated).resize((int(size[0]), int(size[1])), Image.Resampling.BICUBIC),
            (MARGIN, MARGIN),
        )
        for number, symbol in enumerate(result.symbols):
            left, right = MARGIN + zoom * result.edges[number : number + 2]
            if number in (result.settings.symbols or ()):
                pen.rectangle((left, MARGIN + self.high + 2, right, MARGIN + self.high + CAPTION - 2), BLUE)
            pen.text(((left + right) / 2, MARGIN + self.high + CAPTION / 2), symbol[:6], INK, _font(14), "mm")
        pen.line(
            [
                (MARGIN, self.high + CAPTION + 2 * MARGIN - 4),
                (self.width - MARGIN, self.high + CAPTION + 2 * MARGIN - 4),
            ],
            "#d7d7d7",
        )
        pictures = result.pictures(self.high, RIM, stage, marked)
        for word, (top, left, wide), picture, share in zip(self.words, self.places, pictures, result.shares):
            sheet.paste(Image.fromarray(picture), (left - RIM, top - RIM))
            caption = f"{share:.0%}  {word.name}"[: max(wide, 110) // 7 + 2]
            pen.text((left, top + self.high + RIM + 2), " ".join(caption.splitlines()), QUIET, _font(12))
        for stroke in result.strokes.head(NUMBERED).to_dict("records") if stage >= 4 else ():
            word, (top, left, _) = self.words[stroke["image"]], self.places[stroke["image"]]
            rows, cols = np.multiply(
                (result.labels[stroke["image"]] == stroke["rank"]).nonzero(), self.high / len(word.source)
            )
            at = left + cols[rows.argmin()], top + rows.min() - 11
            pen.circle(at, 8, "white", QUIET)
            pen.text(at, str(stroke["rank"]), INK, _font(12), "mm")
        return sheet

    def targets(self) -> tuple[np.ndarray, np.ndarray]:
        """Points (row, col) to click on: rows along the generated word, and a grid over the references' ink."""
        along = np.mgrid[MARGIN + 12 : MARGIN + self.high + CAPTION : 24, MARGIN + 3 : self.width : STEP]
        on_ink = []
        for word, (top, left, wide) in zip(self.words, self.places):
            coarse = np.asarray(
                Image.fromarray(word.source).resize((-(-wide // STEP), -(-self.high // STEP)), Image.Resampling.BOX)
            )
            cells = np.argwhere(255 - coarse > 0.3 * (255 - coarse.min())) + 0.5
            on_ink.append(cells * np.divide((self.high, wide), coarse.shape) + (top, left))
        return along.reshape(2, -1).T, np.vstack(on_ink).round(1)

    def symbol_at(self, result: ssaa.Explanation, row: float, col: float) -> int | None:
        number = int(np.searchsorted(result.edges, (col - MARGIN) / self._zoom(result))) - 1
        return number if row < MARGIN + self.high + CAPTION and 0 <= number < len(result.symbols) else None

    def stroke_at(self, result: ssaa.Explanation, row: float, col: float) -> int | None:
        """The rank of the nearest stroke, if one is within a step and a half."""
        nearest, rank = 1.5 * STEP, None
        for labels, (top, left, _) in zip(result.labels, self.places):
            pixels = np.argwhere(labels)
            distances = np.hypot(*(pixels * self.high / len(labels) + (top - row, left - col)).T)
            if len(pixels) and distances.min() < nearest:
                nearest, rank = distances.min(), int(labels[*pixels[distances.argmin()]])
        return rank

    def regions(self, rows: Sequence[float], cols: Sequence[float]) -> dict[int, np.ndarray]:
        """A lasso -> a mask in the user's pixels for each reference whose ink it catches."""
        found = {}
        for image, (word, (top, left, _)) in enumerate(zip(self.words, self.places)):
            corners = (np.column_stack([rows, cols]) - (top, left)) * len(word.source) / self.high
            own, painted = _filled(corners, word.source.shape), _filled(word.place(corners), np.add(word.box[2:], 1))
            if (word.source[own] < (255 + 3 * int(word.source.min())) / 4).any():
                found[image] = painted
        return found
