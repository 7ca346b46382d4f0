"""Fused symbols -> ink, 32 px high and 16 px a symbol."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scriptvit.model.config import PixelConfig

REACH = 0.52


class Enlarge(nn.Conv2d):
    """Nearest-neighbour doubling and a convolution, as one transposed convolution with under half the arithmetic."""

    def __init__(self, wide: int, narrow: int, kernel: int) -> None:
        super().__init__(wide, narrow, kernel, padding=kernel // 2)
        self._kept: tuple[tuple[int, int], Tensor] | None = None

    def forward(self, x: Tensor) -> Tensor:
        return F.conv_transpose2d(x, self._merged(), self.bias, stride=2, padding=self.kernel_size[0] // 2)

    def _merged(self) -> Tensor:
        """The transposed convolution's kernel. It is kept for as long as frozen weights stay the same."""
        state = self.weight.data_ptr(), self.weight._version
        if self.weight.requires_grad or self._kept is None or self._kept[0] != state:
            with torch.inference_mode(False), torch.set_grad_enabled(self.weight.requires_grad):
                merged = (
                    F.avg_pool2d(self.weight, 2, stride=1, padding=1, divisor_override=1).flip(2, 3).transpose(0, 1)
                )
                merged = merged.contiguous(memory_format=torch.channels_last)
            if self.weight.requires_grad:
                return merged
            self._kept = state, merged
        return self._kept[1]


class Residual(nn.Module):
    def __init__(self, channels: int, normed: bool = False) -> None:
        super().__init__()
        self.conv1, self.conv2 = (nn.Conv2d(channels, channels, 3, padding=1) for _ in range(2))
        self.normed = normed

    def forward(self, x: Tensor) -> Tensor:
        if self.normed:
            return x + _instance_norm(self.conv2(_instance_norm(self.conv1(x)).relu()))
        return x + self.conv2(F.silu(self.conv1(F.silu(x))))


class NormedReLU(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return _instance_norm(x).relu()


def _instance_norm(x: Tensor) -> Tensor:
    return F.group_norm(x, x.shape[1])  # the same values as F.instance_norm, and it keeps channels last


class Synthesis(nn.Module):
    def __init__(self, config: PixelConfig) -> None:
        super().__init__()
        normed, (first, *_, last) = config.instance_norm, config.channels
        self.expand = nn.Linear(config.width, 2 * 4 * first)
        self.blocks = nn.Sequential(Residual(first, normed), Residual(first, normed))
        for wide, narrow in pairwise(config.channels):
            self.blocks.append(Enlarge(wide, narrow, 5 if normed else 3))
            self.blocks.append(NormedReLU() if normed else Residual(narrow))
        self.blocks.append(nn.Identity() if normed else nn.SiLU())
        self.blocks.append(nn.Conv2d(last, 1, 7 if normed else 3, padding=3 if normed else 1))

    def forward(self, fused: Tensor) -> Tensor:
        """(word, symbol, width) -> ink (word, row, col), a tanh that overshoots [0, 1] a little to reach pure paper."""
        cells = self.expand(fused).reshape(len(fused), 2 * fused.shape[1], 4, -1).permute(0, 3, 2, 1)
        drawn = self.blocks(cells.contiguous(memory_format=torch.channels_last))[:, 0]
        return 0.5 + REACH * torch.tanh(drawn.float() - 0.5)
