"""What the model writes when something is taken away or swapped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from matplotlib.figure import Figure
from PIL import Image
from torch import Tensor

from scriptvit.errors import InputError
from scriptvit.intake import Word, read_style
from scriptvit.intake.decode import ImageSource, decode
from scriptvit.layout.line import side_by_side
from scriptvit.model.drawing import Drawing
from scriptvit.model.running import Style, as_shown, draw, encode_ink, widest_word
from scriptvit.model.style import on_canvas
from scriptvit.storage.files import PathLike, generated_png
from scriptvit.storage.results import ResultFormat
from ssaa.capture import Reading, watching
from ssaa.case import Case
from ssaa.drawing import QUIET, Sheet, as_png, shorten
from ssaa.explanation import Explanation
from ssaa.settings import check_positions

Region = tuple[int, int, int, int] | ImageSource  # (top, left, bottom, right), or a mask, in the user's image
FORMAT, RECORD = ResultFormat("ssaa-counterfactual", 1), "counterfactual.json"
GAINED, LOST = np.array([200, 90, 0]), np.array([10, 80, 170])


@dataclass(frozen=True, eq=False, repr=False)
class Counterfactual:
    text: str
    description: str
    before: np.ndarray  # uint8 (row, col), each at its own natural width
    after: np.ndarray
    difference: np.ndarray  # float32, shaped as `before`: ink gained (up to 1) and lost (down to -1)
    change: float  # the mean absolute difference in ink, before the word's width is applied
    words_before: list[np.ndarray]  # the references as the model saw them
    words_after: list[np.ndarray]

    def __repr__(self) -> str:
        return f"{self.description}: “{self.text}” changes by {self.change:.4f} (mean absolute difference in ink)."

    def pictures(self) -> dict[str, np.ndarray]:
        """Before, after, and their difference in colour over the faded word, all uint8."""
        colour = np.where(self.difference[..., None] > 0, GAINED, LOST)
        faint = 215 + self.before[..., None] * (40 / 255)
        shown = (faint + np.minimum(1, 2 * np.abs(self.difference))[..., None] * (colour - faint)).astype(np.uint8)
        return {"Before": self.before, "After": self.after, "Difference": shown}

    def figure(self) -> Figure:
        zoom, lines = 84 / len(self.before), [side_by_side(self.words_before), side_by_side(self.words_after)]
        small = min(zoom * 0.7, 1400 / max(line.shape[1] for line in lines))
        start = 150 + zoom * max(self.before.shape[1], self.after.shape[1]) + 50
        sheet = Sheet(max(900, start + small * max(line.shape[1] for line in lines) + 24), 420)
        sheet.text(shorten(repr(self), int(sheet.width / 8.4)), 24, 24, 11)
        for number, (name, pixels) in enumerate(self.pictures().items()):
            sheet.text(name, 122 + 112 * number, 24, 11, weight="bold")
            sheet.image(pixels, 80 + 112 * number, 150, 84, zoom * pixels.shape[1])
        for number, line in enumerate(lines):
            sheet.image(line, 122 + 112 * number - small * len(line) / 2, start, *np.multiply(line.shape, small))
        sheet.text("Generated", 62, 150, 9, color=QUIET)
        sheet.text("The references as the model saw them", 62, start, 9, color=QUIET)
        sheet.text("Orange: ink gained. Blue: ink lost. Full colour at half of black.", 346, start, 9, color=QUIET)
        return sheet.figure

    def save(self, folder: PathLike) -> Path:
        grey = (127.5 * (1 - self.difference)).round().astype(np.uint8)
        pictures = {"before.png": self.before, "after.png": self.after, "difference.png": grey}
        files = {name: generated_png(Image.fromarray(pixels)) for name, pixels in pictures.items()}
        record = {"text": self.text, "description": self.description, "change": self.change}
        FORMAT.write(Path(folder) / RECORD, record, files | {"figure.png": as_png(self.figure())})
        return Path(folder)

    def _repr_png_(self) -> bytes:
        return as_png(self.figure())


@torch.no_grad()
def what_if(
    result: Explanation,
    strokes: Sequence[int],
    images: Sequence[int],
    regions: Mapping[int, Region],
    swaps: Mapping[int, ImageSource | Word],
    heads: Sequence[tuple[int, int]],
) -> Counterfactual:
    case, words = result.live(), result.references.words
    check_positions("image", [*images, *regions, *swaps], len(words))
    if wrong := [rank for rank in strokes if rank not in result.strokes["rank"].tolist()]:
        raise InputError(f"There is no stroke {wrong[0]}: give a rank from 1 to {len(result.strokes)}.")
    steps = [
        *(f"erasing stroke {rank}" for rank in strokes),
        *(f"erasing a region of {words[image].name}" for image in regions),
        *(f"leaving out {words[image].name}" for image in images),
        *(f"swapping {words[image].name}" for image in swaps),
        *(f"switching off head {head} of layer {layer}" for layer, head in heads),
    ]
    if not steps:
        raise InputError("Nothing is changed: name a stroke, an image, a region, a swap or a head.")
    gone = [np.isin(labels, strokes) for labels in result.labels]
    for image, region in regions.items():
        gone[image] |= _painted(region, words[image], result.references.masks[image])
    # With other references the hand is levelled anew, as it would be if they had been given. Erasing does not move it.
    kept: list[tuple[Word, np.ndarray | None]] = []
    swapped, dropped = {image % len(words): other for image, other in swaps.items()}, {n % len(words) for n in images}
    for image in (image for image in range(len(words)) if image not in dropped):
        if image in swapped:
            kept += [
                (w, None) for w in read_style([swapped[image]], 1, case.model.height, widest_word(case.model)).words
            ]
        else:
            kept.append((words[image], gone[image]))
    shown = replace(result.references, words=as_shown(case.model, [word for word, _ in kept]) if kept else ())
    after = [
        word.pixels if erased is None else np.where(shown.as_seen(n, erased), np.uint8(255), word.pixels)
        for n, (word, (_, erased)) in enumerate(zip(shown.words, kept))
    ]
    if all(pixels.min() == 255 for pixels in after):
        raise InputError("No ink would be left to write from: keep at least one reference.")
    style = encode_ink(case.model, on_canvas(after, case.model.canvas).to(case.ink.device), shown.words)
    drawing = _write(case, style, heads)
    drawn = drawing.cells
    difference = case.written.lay(drawn[0].clamp(0, 1) - case.drawn.clamp(0, 1)).clip(-1, 1)
    change = float(replace(case, settings=replace(case.settings, symbols=None)).change(drawn))
    description = ", ".join(steps)
    pictures = case.generated, drawing.finish(*style.hand)[0].pixels, difference
    return Counterfactual(result.text, description[0].upper() + description[1:], *pictures, change, result.words, after)


def _write(case: Case, style: Style, heads: Sequence[tuple[int, int]]) -> Drawing:
    layers = case.model.cross_attention
    check_positions("layer", [layer for layer, _ in heads], len(layers))
    check_positions("head", [head for _, head in heads], layers[0].num_heads)

    def silence(reading: Reading) -> Tensor:
        off = sorted({head % reading.layer.num_heads for layer, head in heads if layers[layer] is reading.layer})
        said = reading.weights[:, off] @ reading.values()[:, off] @ reading.exits()[off]
        return reading.output - reading.batch_first(said.sum(1))

    with watching(list(dict.fromkeys(layers[layer] for layer, _ in heads)), silence):
        return draw(case.model, style, [case.symbols])


def _painted(region: Region, word: Word, ink: np.ndarray) -> np.ndarray:
    """-> bool on the word's source pixels. In a mask, paint is True, or whatever differs from the mask's rim."""
    centres = np.indices(ink.shape).reshape(2, -1).T + 0.5
    rows, cols = word.place(centres).T.clip(0).astype(int).reshape(2, *ink.shape)
    if isinstance(region, tuple | list):
        painted = (region[0] <= rows) & (rows < region[2]) & (region[1] <= cols) & (cols < region[3])
    else:
        mask = region if isinstance(region, np.ndarray) and region.dtype == bool else _paint_in(region)
        if mask.ndim != 2 or rows[ink].max() >= mask.shape[0] or cols[ink].max() >= mask.shape[1]:
            raise InputError(f"The mask is smaller than {word.name}: paint on a blank sheet of that image's size.")
        painted = mask[rows.clip(max=mask.shape[0] - 1), cols.clip(max=mask.shape[1] - 1)]
        if mask is not region and painted[ink].mean() > 0.98:
            raise InputError(f"The mask covers all of {word.name}: paint on a blank sheet, not on a copy of the image.")
    if not painted[ink].any():
        raise InputError(
            f"The region holds no ink of {word.name}, which lies in {word.box} (top, left, bottom, right)."
        )
    return painted


def _paint_in(mask: ImageSource) -> np.ndarray:
    grey = decode(mask, str(mask) if isinstance(mask, str | Path) else "The mask")
    apart = cv2.absdiff(grey, np.full_like(grey, np.median([*grey[0], *grey[-1], *grey[:, 0], *grey[:, -1]])))
    return apart > apart.max() / 4
