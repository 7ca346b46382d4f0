"""Changing a hand's slant, stretch, thickness and darkness, which multiplies the writers."""

import torch
import torch.nn.functional as F
from torch import Tensor

DISTORTIONS = 4
SLANT, STRETCH, DARKNESS = 0.35, 0.2, 0.45


def random_distortion(words: int, device: torch.device) -> Tensor:
    """(word, 4), each in [-1, 1]: slant, stretch, thickness, darkness. Half the words stay as they are."""
    amounts, chances = torch.rand(2, words, DISTORTIONS, device=device)
    return (2 * amounts - 1) * (chances < 0.6) * (torch.rand(words, 1, device=device) < 0.5)


def reshape(ink: Tensor, distortion: Tensor, cols: int, fit: bool, shake: Tensor) -> tuple[Tensor, Tensor]:
    """Slant and stretch ink (word, row, col) onto `cols` columns, cropped to the ink on the left.

    With `fit`, no word comes out wider than `cols`. Words for which `shake` (word,) is 1 also shrink and move up or
    down. -> the ink and its width.
    """
    rows, columns = (torch.arange(n, device=ink.device) + 0.5 for n in ink.shape[1:])
    lean = SLANT * distortion[:, :1] * (len(rows) / 2 - rows)
    inked = (ink > 0.25 * ink.amax((1, 2), keepdim=True)).float()
    last, first = (inked * columns).amax(2), len(columns) - (inked * (len(columns) - columns)).amax(2)
    left = torch.where(last > 0, first + lean, len(columns)).amin(1) - 0.5
    right = torch.where(last > 0, last + lean, 0).amax(1) + 0.5
    span = (right - left).clamp(min=2)
    scale = (STRETCH * distortion[:, 1]).exp()
    scale = scale.minimum(cols / span) if fit else scale
    across = (torch.arange(cols, device=ink.device) + 0.5) / scale[:, None, None] + (left[:, None] - lean)[..., None]
    zoom, lift = shake[:, None] * torch.rand(2, len(ink), 1, device=ink.device)
    down = (2 * rows / len(rows) - 1) * (1 + 0.3 * zoom) + 0.3 * zoom * (2 * lift - 1)
    grid = torch.stack([2 * across / len(columns) - 1, down[..., None].expand_as(across)], 3)
    moved = F.grid_sample(ink[:, None], grid, "bicubic", align_corners=False)[:, 0].clamp_(0, 1)
    return moved, span * scale


def change_pen(ink: Tensor, distortion: Tensor) -> Tensor:
    """Thicken or thin the strokes of ink (word, row, col), and darken or lighten them."""
    thick, dark = distortion[:, 2:, None, None].unbind(1)
    around = F.pad(ink, (1, 1, 1, 1))
    beside = around[:, 1:-1, 2:].maximum(around[:, 1:-1, :-2]).maximum(ink)
    over = around[:, 2:, 1:-1].maximum(around[:, :-2, 1:-1]).maximum(ink)
    ink = ink.lerp((beside + over) / 2, 0.9 * thick.clamp(min=0))
    ink = ink.lerp(ink * ink / ink.amax((1, 2), keepdim=True).clamp(min=0.05), (-thick).clamp(min=0))
    return (ink * (DARKNESS * dark).exp()).clamp_(max=1)
