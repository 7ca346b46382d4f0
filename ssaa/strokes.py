"""Stage 4: from ink-masked maps to salient strokes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True, eq=False)
class Stroke:
    image: int
    top: int  # where `mask` lies in that image's map
    left: int
    mask: np.ndarray  # bool (row, col), as large as the stroke's box
    share: float  # of the score on all ink of all images, in absolute value

    @property
    def window(self) -> tuple[slice, slice]:
        return np.s_[self.top : self.top + self.mask.shape[0], self.left : self.left + self.mask.shape[1]]


def find_strokes(
    maps: Sequence[np.ndarray],
    masks: Sequence[np.ndarray],
    percentile: float = 75,
    min_area: float = 5,
    count: int = 5,
    pixel_areas: Sequence[float] | None = None,
    per_image: bool = False,
) -> list[Stroke]:
    """Maps and ink masks, one (row, col) of each for each image -> strokes, by falling share.

    Ink above `percentile` of all the ink's scores (of its own image's, if `per_image`), and above zero, is grouped
    into 8-connected components. Each image keeps its `count` largest of at least `min_area`. `pixel_areas` says how
    much one pixel of each image counts, so that a sharper scan weighs no more than a coarse one.

    >>> heat = np.array([[9.0, 9, 1, 1, 1, 8, 8, 8]])
    >>> [(s.left, round(s.share, 2)) for s in find_strokes([heat], [heat > 0], percentile=25, min_area=2)]
    [(5, 0.53), (0, 0.4)]
    """
    areas = pixel_areas or [1.0] * len(maps)
    inked = [np.flatnonzero(mask) for mask in masks]
    on_ink = [heat.ravel()[places] for heat, places in zip(maps, inked, strict=True)]
    total = sum(float(np.abs(values).sum()) * area for values, area in zip(on_ink, areas))
    if not total:
        return []
    evenly = [
        values[np.arange(0, len(values) - 0.5, max(areas) / area).astype(int)] for values, area in zip(on_ink, areas)
    ]
    shared, strokes = _percentile(np.concatenate(evenly), percentile), []
    for image, (mask, places, values, area) in enumerate(zip(masks, inked, on_ink, areas)):
        hot = values > max(0, _percentile(values, percentile) if per_image and len(values) else shared)
        if hot.any():
            for top, left, own, score in _largest(mask.shape, places[hot], values[hot], count, min_area / area):
                strokes.append(Stroke(image, top, left, own, score * area / total))
    return sorted(strokes, key=lambda stroke: -stroke.share)


def _percentile(values: np.ndarray, percentile: float) -> float:
    """The value that NumPy's `lower` method gives. The same pixels lie above it as above the interpolated one."""
    place = int((len(values) - 1) * percentile / 100)
    return np.partition(values, place)[place]


def _largest(
    shape: tuple[int, ...], places: np.ndarray, values: np.ndarray, count: int, smallest: float
) -> Iterator[tuple[int, int, np.ndarray, float]]:
    """Pixels by their place in a flattened image -> top, left, mask and summed value of their largest components."""
    hot = np.zeros(shape, np.uint8)
    hot.ravel()[places] = 1
    left, top, width, height = cv2.boundingRect(hot)
    labels = cv2.connectedComponents(hot[top : top + height, left : left + width], connectivity=8)[1]
    rows, cols = np.divmod(places - (top * shape[1] + left), shape[1])
    owners = labels[rows, cols]
    sizes, scores = np.bincount(owners), np.bincount(owners, values)
    for label in np.argsort(-sizes, kind="stable")[:count].tolist():
        if label and sizes[label] >= smallest:
            own = owners == label
            down, across = rows[own], cols[own]
            first = int(across.min())
            mask = labels[down[0] : down[-1] + 1, first : across.max() + 1] == label
            yield top + int(down[0]), left + first, mask, float(scores[label])
