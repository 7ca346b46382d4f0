"""Stage 2: from a score for each token to a map on the source pixels."""

from functools import lru_cache

import numpy as np


def to_grids(scores: np.ndarray, places: np.ndarray, shape: tuple[int, int, int]) -> np.ndarray:
    """Scores (..., token) and each token's place in the flattened `shape` -> (..., image, row, col), zero elsewhere.

    >>> to_grids(np.array([0.25, 0.75]), np.array([0, 3]), (2, 1, 2)).tolist()
    [[[0.25, 0.0]], [[0.0, 0.75]]]
    """
    grids = np.zeros((*scores.shape[:-1], np.prod(shape)), scores.dtype)
    grids[..., places] = scores
    return grids.reshape(*scores.shape[:-1], *shape)


@lru_cache(256)
def _spread(patches: int, patch: int, seen: int, pixels: int) -> np.ndarray:
    """Linear weights (pixel, patch) along one axis of a word that is `pixels` long, and `seen` long to the model."""
    last = min(patches, -(-seen // patch)) - 1  # patches past the word are padding, and must not leak into it
    centres = ((np.arange(pixels) + 0.5) * seen / pixels / patch - 0.5).clip(0, last)
    return np.maximum(0, 1 - np.abs(centres[:, None] - np.arange(patches))).astype(np.float32)


def upsample(grid: np.ndarray, patch: tuple[int, int], seen: tuple[int, ...], source: tuple[int, ...]) -> np.ndarray:
    """One image's grid (row, col) -> a bilinear map of shape `source`, which never leaves the grid's range.

    The model saw the word at the shape `seen`, at the top left of a canvas cut into patches of shape `patch`.

    >>> upsample(np.array([[0.0, 1.0, 9.0]]), patch=(2, 2), seen=(2, 4), source=(1, 4)).tolist()
    [[0.0, 0.25, 0.75, 1.0]]
    """
    rows, cols = (_spread(*axis) for axis in zip(grid.shape, patch, seen, source))
    return np.asarray(rows @ (grid @ cols.T))


def scale_each(grids: np.ndarray) -> np.ndarray:
    """The paper's scaling of each of (image, row, col) to [0, 1]. Signed scores go to [-1, 1] and keep their sign."""
    if grids.min() >= 0:
        grids = grids - grids.min((1, 2), keepdims=True)
    return grids / np.maximum(np.abs(grids).max((1, 2), keepdims=True), np.finfo(np.float32).tiny)


def top_patches(scores: np.ndarray, inked: np.ndarray, fraction: float) -> np.ndarray:
    """bool (image, row, col): this fraction of the inked patches, highest scores first. Ties are broken at random."""
    places = np.random.default_rng(0).permutation(np.flatnonzero(inked))
    chosen = np.zeros(inked.size, bool)
    chosen[places[np.argsort(-scores.ravel()[places], kind="stable")[: max(1, round(fraction * len(places)))]]] = True
    return chosen.reshape(inked.shape)
