"""Does removing the ink that a map ranks high change the word more than removing other ink?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scriptvit.model.style import to_patches
from ssaa.case import Case
from ssaa.maps import top_patches

FRACTIONS = (0.1, 0.2, 0.4, 0.7)  # of the inked patches
RANDOM_ORDERS, SUBSETS, SUBSET_SHARE = 3, 24, 0.25


def rank_correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Spearman's. It is 0 if either side is constant.

    >>> rank_correlation(np.array([1, 2, 3]), np.array([9, 4, 1]))
    -1.0
    """
    ranks = pd.DataFrame({"a": a, "b": b}).rank().to_numpy().T
    return float(np.corrcoef(ranks)[0, 1]) if np.ptp(ranks, axis=1).all() else 0.0


def curves(case: Case, scores: np.ndarray) -> np.ndarray:
    """(2, fraction): the change on deleting the top patches (higher is better), and on keeping only them (lower)."""
    tops = np.stack([top_patches(scores, case.inked, fraction) for fraction in FRACTIONS])
    return case.change_without(np.concatenate([tops, ~tops])).reshape(2, -1)


def darkest_first(case: Case) -> np.ndarray:
    """A baseline that never asks the model: each patch's amount of ink."""
    return to_patches(case.style.ink, case.model.patch).sum(2).view(case.style.shape).cpu().numpy()


@dataclass(frozen=True, eq=False)
class Chance:
    """What random removals do to one case. Every method is held against the same ones."""

    curves: np.ndarray
    subsets: np.ndarray  # bool (subset, image, row, col), all of one size
    changes: np.ndarray

    @classmethod
    def of(cls, case: Case, rng: np.random.Generator) -> "Chance":
        usual = np.mean([curves(case, rng.random(case.style.shape)) for _ in range(RANDOM_ORDERS)], 0)
        subsets = np.stack(
            [top_patches(rng.random(case.style.shape), case.inked, SUBSET_SHARE) for _ in range(SUBSETS)]
        )
        return cls(usual, subsets, case.change_without(subsets))

    def predicted_by(self, scores: np.ndarray) -> float:
        return rank_correlation((self.subsets * scores).sum((1, 2, 3)), self.changes)
