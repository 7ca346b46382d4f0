"""Whether the highlighted strokes matter more than any other ink."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ssaa.case import VARIANTS_AT_ONCE, Case
from ssaa.maps import upsample
from ssaa.references import References

DRAWS = 16
CLEAR_RATIO, MOST_BEATEN = 1.2, 2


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
        return self.ratio >= CLEAR_RATIO and self.beaten_by <= MOST_BEATEN

    def __str__(self) -> str:
        if not self.ink_share:
            return "No stroke stands out at these settings, so there is nothing to test."
        if np.isnan(self.ratio):
            return "Erasing ink does not change the word: the highlight is not supported."
        line = f"Erasing these strokes changes the word {self.ratio:.2f} times as much as erasing as much random ink"
        if self.supported:
            return f"{line}."
        luck = f", but {self.beaten_by} of {self.draws} random tries did as much" if self.ratio >= CLEAR_RATIO else ""
        return f"{line}{luck}: the highlight is not supported."


def erased(ink: Tensor, where: Sequence[np.ndarray]) -> Tensor:
    """Ink (image, row, col) without the pixels `where`: one bool (row, col) for each word, at the canvas's top left."""
    keep = np.ones(ink.shape, bool)
    for slot, gone in zip(keep, where):
        slot[: gone.shape[0], : gone.shape[1]] = ~gone
    return ink * torch.from_numpy(keep).to(ink.device)


def weigh(case: Case, references: References, labels: Sequence[np.ndarray]) -> Evidence:
    """Erase the labelled strokes before the encoder, and then as much ink in seeded random pieces."""
    ink = case.style.ink
    without = erased(ink, [references.as_seen(image, ranks > 0) for image, ranks in enumerate(labels)])
    if not (amount := float((ink - without).sum())):
        return Evidence(np.nan, 0.0, 0.0, 0, 0, 0.0)
    rng, changes = np.random.default_rng(0), []
    for _ in range(DRAWS // VARIANTS_AT_ONCE):
        draws = [erased(ink, _random_pieces(case, references, amount, rng)) for _ in range(VARIANTS_AT_ONCE)]
        changes += case.change(case.rewrite(torch.stack(draws))).tolist()
    change, usual = float(case.change(case.rewrite(without[None]))), float(np.mean(changes))
    ratio = change / max(usual, 1e-7) if max(change, usual) > 1e-6 else np.nan
    return Evidence(ratio, change, usual, sum(other >= change for other in changes), DRAWS, amount / float(ink.sum()))


def _random_pieces(case: Case, references: References, amount: float, rng: np.random.Generator) -> list[np.ndarray]:
    """The top of a random patch map, holding `amount` of ink. Scattered pixels would be an unfair match for strokes."""
    seen, noise = [word.pixels for word in references.words], rng.random(case.style.shape, np.float32) * case.inked
    maps = [upsample(grid, references.patch, word.shape, word.shape) for grid, word in zip(noise, seen)]
    heat = np.concatenate([values[word < 255] for values, word in zip(maps, seen)])
    order = np.argsort(-heat)
    taken = np.cumsum(1 - np.concatenate([word[word < 255] for word in seen])[order] / 255)
    threshold = heat[order[min(int(np.searchsorted(taken, amount)), len(order) - 1)]]
    return [values >= threshold for values in maps]
