"""The discriminator of the paper's training."""

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm


def _conv(wide: int, narrow: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(spectral_norm(nn.Conv2d(wide, narrow, kernel, stride, (kernel - 1) // 2)), nn.LeakyReLU(0.2))


class Discriminator(nn.Module):
    """Judges every column of a word at three scales.

    Only `scales` and the start of `plain` are used. The other weights are in the state of every stored run, where the
    optimiser knows them by their position, so they keep their places.
    """

    def __init__(self, channels: int, symbols: int, style_width: int) -> None:
        super().__init__()
        c = channels
        self.scales = nn.ModuleList(
            [
                nn.Sequential(_conv(1, 2 * c, 4, 2), _conv(2 * c, 2 * c)),
                nn.Sequential(_conv(2 * c, 4 * c, 4, 2), _conv(4 * c, 4 * c)),
                nn.Sequential(_conv(4 * c, 8 * c, 4, 2), _conv(8 * c, 8 * c)),
            ]
        )
        self.on_features = nn.ModuleList(nn.Sequential(_conv(8 * c, 8 * c, 4, 2)) for _ in range(2))
        self.sizes = [2 * c, 4 * c, 8 * c, 8 * c, 8 * c]
        self.plain = nn.Parameter(torch.randn(sum(self.sizes)) * 0.1)
        self.style = nn.Linear(style_width, sum(self.sizes), bias=False)
        self.symbols = nn.Embedding(symbols, sum(self.sizes))
        nn.init.normal_(self.symbols.weight, std=0.02)
        nn.init.normal_(self.style.weight, std=0.1 / style_width**0.5)

    def forward(self, ink: Tensor) -> list[Tensor]:
        """-> verdicts (word, col / 8), higher for real."""
        x = 2 * ink[:, None] - 0.5
        maps = [x := scale(x) for scale in self.scales]
        columns = [m.permute(0, 2, 3, 1).mean(1).float().unflatten(1, (ink.shape[2] // 8, -1)).mean(2) for m in maps]
        return [4 * (seen * weights).sum(2) for seen, weights in zip(columns, self.plain.split(self.sizes))]
