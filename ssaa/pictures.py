"""The references painted as each of the five stages leaves them."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from scriptvit.errors import InputError
from scriptvit.intake.word import rescale
from ssaa.maps import scale_each, upsample

if TYPE_CHECKING:
    from ssaa.explanation import Explanation

# Lightness falls steadily away from zero, and the two signs are orange and blue: safe with any colour vision.
WARM, COLD = ["#b9b9b9", "#e8890c", "#b8261a", "#3a0630"], ["#06285c", "#1465b8", "#5aa5dc"]
UNSIGNED, SIGNED = (LinearSegmentedColormap.from_list("scores", colours) for colours in (WARM, COLD + WARM))
WHITE, HALO, MARKED = np.array([[255, 255, 255], [255, 240, 150], [110, 200, 255]], np.float32)


def colour_limit(results: Sequence["Explanation"]) -> float:
    """Where the colours end. The hottest ink lies past it, or one spot would leave all the rest grey."""
    on_ink = [np.concatenate([heat[heat != 0] for heat in result.maps]) for result in results]
    return float(np.mean([np.percentile(np.abs(values), 99) for values in on_ink if len(values)] or 1.0))


def paint(
    result: "Explanation",
    image: int,
    height: int,
    rim: int,
    stage: int,
    marked: Collection[int],
    limit: float,
    signed: bool,
) -> np.ndarray:
    """One reference, `height` high inside a `rim` of paper -> uint8 (row, col, RGB)."""
    if stage not in range(1, 6):
        raise InputError(f"There is no stage {stage!r}: give 1 to 5.")
    word, patch = result.images[image], result.references.patch
    shape = height, max(1, round(word.source.shape[1] * height / len(word.source)))
    grid = (scale_each(result.scores) if result.settings.scale_each_image else result.scores)[image]
    forward = word.forward * (word.source.shape[1] / shape[1], len(word.source) / height, 1)
    heat = upsample(grid, patch, word.pixels.shape, shape, forward, smooth=stage > 1)
    level = np.pad(heat / limit, rim)
    colours = (SIGNED((1 + level) / 2, bytes=True) if signed else UNSIGNED(level, bytes=True))[..., :3]
    ink = np.pad(255 - rescale(word.source, *shape), rim).astype(np.float32)
    cover = (ink / max(1, np.median(ink[ink >= 0.3 * ink.max()]))).clip(0, 1)[..., None]
    if stage <= 2:
        wash = WHITE + (3 * np.abs(level)).clip(0, 0.8)[..., None] * (colours - WHITE)
        return (wash * (1 - 0.6 * cover)).astype(np.uint8)
    paper = WHITE
    if stage >= 4:
        labels = np.pad(cv2.resize(result.labels[image], shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT), rim)
        colours = np.where(labels[..., None] > 0, np.uint8(30), np.uint8(205)) if stage == 4 else colours
        for strokes, colour in (labels > 0, HALO), (np.isin(labels, list(marked)), MARKED):
            if strokes.any():
                distance = cv2.distanceTransform((~strokes).view(np.uint8), cv2.DIST_L2, 5)
                paper = paper + (0.06 * height + 0.5 - distance).clip(0, 1)[..., None] * (colour - paper)
    return (paper + cover * (colours - paper)).round().astype(np.uint8)
