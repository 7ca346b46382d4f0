"""Distances between two sets of features, each (word, feature)."""

import numpy as np

SUBSETS, SUBSET_SIZE = 100, 1000


def frechet_distance(a: np.ndarray, b: np.ndarray) -> float:
    """FID's formula. It works on factors of the covariances, so fewer words than features is no trouble.

    >>> a = np.array([[-1.0], [1.0]])
    >>> round(frechet_distance(a, 3 * a + 2), 6)  # 2 ** 2 + (sqrt(2) - sqrt(18)) ** 2
    12.0
    """

    def factor(x: np.ndarray) -> np.ndarray:
        x = (x - x.mean(0, np.float64)) / np.sqrt(len(x) - 1)
        return np.asarray(np.linalg.qr(x, "r")) if len(x) > x.shape[1] else x

    left, right = factor(a), factor(b)
    shared = left @ right.T
    overlap = np.sqrt(np.linalg.eigvalsh(shared @ shared.T).clip(0)).sum()
    apart = a.mean(0, np.float64) - b.mean(0, np.float64)
    return float(apart @ apart + (left**2).sum() + (right**2).sum() - 2 * overlap)


def squared_mmd(a: np.ndarray, b: np.ndarray) -> float:
    """The unbiased estimate under the kernel (x.y / features + 1) ** 3."""

    def total(x: np.ndarray, y: np.ndarray) -> float:
        blocks = (x[start : start + 2048] @ y.T / x.shape[1] + 1 for start in range(0, len(x), 2048))
        return sum(float((block * block * block).sum(dtype=np.float64)) for block in blocks)

    def within(x: np.ndarray) -> float:
        own = (((x * x).sum(1, dtype=np.float64) / x.shape[1] + 1) ** 3).sum()
        return float(total(x, x) - own) / (len(x) * (len(x) - 1))

    return within(a) + within(b) - 2 * total(a, b) / (len(a) * len(b))


def kernel_distance(a: np.ndarray, b: np.ndarray) -> float:
    """KID x 1000: the mean of `squared_mmd` over 100 seeded subsets of up to 1000 words."""
    rng, size = np.random.default_rng(0), min(SUBSET_SIZE, len(a), len(b))
    subsets = ([x[rng.choice(len(x), size, replace=False)] for x in (a, b)] for _ in range(SUBSETS))
    return 1000 * float(np.mean([squared_mmd(*pair) for pair in subsets]))
