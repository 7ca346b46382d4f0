"""Stage 4: from ink-masked maps to salient strokes."""

from collections.abc import Sequence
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
    on_ink = [heat[mask] for heat, mask in zip(maps, masks, strict=True)]
    total = sum(float(np.abs(values).sum()) * area for values, area in zip(on_ink, areas))
    if not total:
        return []
    evenly = [
        values[np.arange(0, len(values), max(areas) / area).astype(int) % max(1, len(values))]
        for values, area in zip(on_ink, areas)
    ]
    shared = np.percentile(np.concatenate(evenly), percentile)
    strokes = []
    for image, (heat, mask, values, area) in enumerate(zip(maps, masks, on_ink, areas)):
        threshold = max(0, np.percentile(values, percentile) if per_image and len(values) else shared)
        if not len(values) or values.max() <= threshold:
            continue
        hot = ((heat > threshold) & mask).view(np.uint8)
        _, labels, stats, _ = cv2.connectedComponentsWithStats(hot, connectivity=8)
        for label in 1 + np.argsort(-stats[1:, 4], kind="stable")[:count]:
            left, top, width, height, size = stats[label].tolist()
            if size * area >= min_area:
                window = np.s_[top : top + height, left : left + width]
                own = labels[window] == label
                strokes.append(Stroke(image, top, left, own, float(heat[window][own].sum()) * area / total))
    return sorted(strokes, key=lambda stroke: -stroke.share)
