"""Other ways in which the same lines might have been written and scanned."""

import torch
import torch.nn.functional as F
from torch import Tensor

from scriptvit.htr.model import FRAME
from scriptvit.train.distort import change_pen


def augment(ink: Tensor, frames: Tensor, fewest: Tensor) -> tuple[Tensor, Tensor]:
    """Affine, elastic, thickness and noise on ink (line, row, col). No line shrinks under its `fewest` frames."""
    lines, rows, cols = ink.shape

    def either(*shape: int) -> Tensor:
        return 2 * torch.rand(lines, *shape, device=ink.device) - 1

    def smooth(knots: Tensor) -> Tensor:
        return F.interpolate(knots, (rows, wide), mode="bilinear", align_corners=True)

    zoom = (0.2 * either()).exp()
    across = (zoom * (0.12 * either()).exp()).maximum((1.15 * fewest / frames).clamp(max=1))
    frames = (frames * across).ceil().long()
    wide = -(-int(frames.max()) // 8) * 8 * FRAME
    down = (torch.arange(rows, device=ink.device) + 0.5 - rows / 2)[:, None]
    along = torch.arange(wide, device=ink.device) + 0.5
    bent = 1.3 * smooth(either(2, 4, 2 + wide // 14))
    wander = 3 * either(1, 1) + 3 * smooth(either(1, 1, 2 + wide // 250))[:, 0]
    col = (along + 0.22 * either(1, 1) * down) / across[:, None, None] + bent[:, 0]
    row = down / zoom[:, None, None] + wander + bent[:, 1]
    ink = F.grid_sample(ink[:, None], torch.stack([2 * col / cols - 1, 2 * row / rows], 3), align_corners=False)[:, 0]
    ink = change_pen(ink, either(4) * torch.tensor([0, 0, 0.9, 0.7], device=ink.device))
    fading = 1 - either(1, 1).clamp(min=0) * smooth(either(1, 6, 2 + wide // 6))[:, 0].clamp(min=0)
    grain = 0.12 * either(1, 1).clamp(min=0) * either(rows, wide)
    return (ink * fading + grain).clamp_(0, 1), frames
