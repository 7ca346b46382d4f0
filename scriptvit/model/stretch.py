"""From an even number of pixels a symbol to the word's natural width."""

import numpy as np
import torch
from torch import Tensor

HAZE = 0.04  # fainter ink than this is paper, as it is in the real words after intake


def stretch(ink: Tensor, widths: Tensor, cols: int) -> Tensor:
    """Resample each symbol's cell of `ink` (word, row, col) to its width (word, symbol), on `cols` columns of paper.

    The filter is cubic, and widens where a cell shrinks, so that no thin stroke falls between two columns.
    """
    cell = ink.shape[2] / widths.shape[1]
    ends = widths.cumsum(1)
    centres = (torch.arange(cols, device=ink.device) + 0.5).expand(len(ink), -1).contiguous()
    symbol = torch.searchsorted(ends, centres).clamp(max=widths.shape[1] - 1)
    step = cell / widths.gather(1, symbol)
    source = (symbol + 1) * cell - (ends.gather(1, symbol) - centres) * step
    taps = source.floor()[..., None] + torch.arange(-6, 7, device=ink.device)
    far = ((taps + 0.5 - source[..., None]) / step.clamp(1, 3)[..., None]).abs().clamp(max=2)
    weights = torch.where(far < 1, (1.5 * far - 2.5) * far * far + 1, ((2.5 - 0.5 * far) * far - 4) * far + 2)
    weights = weights / weights.sum(2, keepdim=True) * (centres < ends[:, -1:])[..., None]
    matrix = weights.new_zeros(len(ink), cols, ink.shape[2])
    matrix.scatter_add_(2, taps.long().clamp(0, ink.shape[2] - 1), weights)
    with torch.autocast(ink.device.type, enabled=False):
        return ink @ matrix.transpose(1, 2)


def to_pixels(ink: Tensor) -> np.ndarray:
    """Ink -> uint8, dark on white."""
    return (255 * (1 - ink.detach().clamp(0, 1))).round().byte().cpu().numpy()


def finish(ink: Tensor, widths: Tensor | None) -> list[np.ndarray]:
    """What a generator drew -> uint8 words, dark on white, each at its natural width."""
    if widths is None:
        return list(to_pixels(ink))
    totals = widths.sum(1).round().clamp(min=1)
    ink = stretch(ink.clamp(0, 1), widths * (totals / widths.sum(1))[:, None], int(totals.max()))
    pixels = to_pixels(ink.minimum(1.7 * (ink - HAZE)))
    return [np.ascontiguousarray(word[:, : int(total)]) for word, total in zip(pixels, totals.tolist())]
