"""Whether the highlighted strokes matter more than any other ink."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ssaa.case import VARIANTS_AT_ONCE, Gated
from ssaa.references import References

DRAWS = 16
CLEAR_RATIO = 1.2


@dataclass(frozen=True)
class Evidence:
    ratio: float  # the strokes' change over the mean change of the random draws; NaN if there is nothing to compare
    change: float
    random_change: float
    beaten_by: int  # how many of the draws changed the word at least as much as the strokes did
    draws: int
    ink_share: float  # of all the ink, in the strokes and in each draw

    @property
    def supported(self) -> bool:
        return self.ratio >= CLEAR_RATIO and not self.beaten_by

    def __str__(self) -> str:
        if not self.ink_share:
            return "No stroke stands out at these settings, so there is nothing to test."
        if np.isnan(self.ratio):
            return "Erasing ink does not change the word: the highlight is not supported."
        line = f"Erasing these strokes changes the word {self.ratio:.2f} times as much as erasing as much random ink"
        return line + self.ending

    @property
    def ending(self) -> str:
        """The end of a sentence about this evidence, which says if and why the highlight is not supported."""
        if self.supported:
            return "."
        luck = f", but {self.beaten_by} of {self.draws} random tries did as much" if self.ratio >= CLEAR_RATIO else ""
        return f"{luck}: the highlight is not supported."


def erased(ink: Tensor, where: Sequence[np.ndarray]) -> Tensor:
    """Ink (image, row, col) without the pixels `where`: one bool (row, col) for each word, at the canvas's top left."""
    keep = np.ones(ink.shape, bool)
    for slot, gone in zip(keep, where):
        slot[: gone.shape[0], : gone.shape[1]] = ~gone
    return ink * torch.from_numpy(keep).to(ink.device)


def weigh(case: Gated, references: References, labels: Sequence[np.ndarray]) -> Evidence:
    """Erase the labelled strokes before the encoder, and then pieces of the same sizes at seeded random places."""
    ink = case.ink
    without = erased(ink, [references.as_seen(image, ranks > 0) for image, ranks in enumerate(labels)])
    amounts = (ink - without).sum((1, 2)).tolist()
    if not sum(amounts):
        return Evidence(np.nan, 0.0, 0.0, 0, 0, 0.0)
    areas = [np.unique(ranks[ranks > 0], return_counts=True)[1] for ranks in labels]
    sizes = [size for amount, own in zip(amounts, areas) for size in amount * own / max(1, own.sum())]
    rng, changes = np.random.default_rng(0), []
    for _ in range(DRAWS // VARIANTS_AT_ONCE):
        draws = [_without_random_pieces(ink, sizes, rng) for _ in range(VARIANTS_AT_ONCE)]
        changes += case.change(case.rewrite(torch.stack(draws))).tolist()
    change, usual = float(case.change(case.rewrite(without[None]))), float(np.mean(changes))
    ratio = change / max(usual, 1e-7) if max(change, usual) > 1e-6 else np.nan
    beaten_by = sum(other >= change for other in changes)
    return Evidence(ratio, change, usual, beaten_by, DRAWS, sum(amounts) / float(ink.sum()))


def _without_random_pieces(ink: Tensor, sizes: Sequence[float], rng: np.random.Generator) -> Tensor:
    """Each piece is the ink nearest to a random inked pixel.

    Pieces match the strokes in number and size, because many small cuts harm a word more than a few large ones.
    """
    left, owed = ink.cpu().numpy().copy(), 0.0
    places = [np.argwhere(image) for image in left]
    for size in sorted(sizes, reverse=True):
        if not (totals := left.sum((1, 2), np.float64)).any():
            break
        image = rng.choice(len(left), p=totals / totals.sum())
        rows, cols = places[image].T
        values = left[image, rows, cols]
        centre = np.searchsorted(values.cumsum(), rng.random() * totals[image]).clip(max=len(rows) - 1)
        order = np.argsort((rows - rows[centre]) ** 2 + (cols - cols[centre]) ** 2)
        taken = order[: np.searchsorted(values[order].cumsum(), size + owed) + 1]
        left[image, rows[taken], cols[taken]], owed = 0, owed + size - values[taken].sum()
    return torch.from_numpy(left).to(ink.device)
