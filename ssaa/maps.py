"""Stage 2: from a score for each token to a map on the source pixels."""

import cv2
import numpy as np

from scriptvit.intake.level import between_centres


def to_grids(scores: np.ndarray, places: np.ndarray, shape: tuple[int, int, int]) -> np.ndarray:
    """Scores (..., token) and each token's place in the flattened `shape` -> (..., image, row, col), zero elsewhere.

    >>> to_grids(np.array([0.25, 0.75]), np.array([0, 3]), (2, 1, 2)).tolist()
    [[[0.25, 0.0]], [[0.0, 0.75]]]
    """
    grids = np.zeros((*scores.shape[:-1], np.prod(shape)), scores.dtype)
    grids[..., places] = scores
    return grids.reshape(*scores.shape[:-1], *shape)


def upsample(
    grid: np.ndarray,
    patch: tuple[int, int],
    seen: tuple[int, ...],
    source: tuple[int, ...],
    forward: np.ndarray | None = None,
    smooth: bool = True,
) -> np.ndarray:
    """One image's grid (row, col) -> a bilinear map of shape `source`, which never leaves the grid's range.

    The model saw the word at the shape `seen`, at the top left of a canvas cut into patches of shape `patch`. `forward`
    (2, 3) takes (col, row, 1) of the source there; by default the two match edge to edge. If not `smooth`, each pixel
    has its own patch's value.

    >>> upsample(np.array([[0.0, 1.0, 9.0]]), patch=(2, 2), seen=(2, 4), source=(1, 4)).tolist()
    [[0.0, 0.25, 0.75, 1.0]]
    """
    if forward is None:
        forward = np.array([[seen[1] / source[1], 0, 0], [0, seen[0] / source[0], 0]])
    within = grid[: -(-seen[0] // patch[0]), : -(-seen[1] // patch[1])]  # padding must not leak into the word
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST)
    warp = between_centres(forward / [[patch[1]], [patch[0]]])
    return cv2.warpAffine(within.astype(np.float32), warp, source[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)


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
