"""The networks that teach the generator: recogniser, writer classifier, discriminator and memory probe."""

import copy
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval
from torch.nn.utils.parametrizations import spectral_norm

FRAME = 4  # pixels for each column of the recogniser's output
DISTORTIONS = 4
# (channels as a multiple of the first layer's, kernel, stride, padding)
TRUNK = [
    (1, 3, 1, 1),
    (2, 3, 2, 1),
    (2, 3, 1, 1),
    (4, 3, 2, 1),
    (4, 3, 1, 1),
    (8, 3, (2, 1), 1),
    (8, 3, 1, 1),
    (12, (4, 3), 1, (0, 1)),
    (12, (1, 3), 1, (0, 1)),
]
TAPS = (2, 4, 6, 8)


class Critic(nn.Module):
    """Nine convolutions and a linear head on each column. With one output a symbol and a blank, it reads by CTC."""

    def __init__(self, channels: int, outputs: int) -> None:
        super().__init__()
        inputs = [1] + [channels * layer[0] for layer in TRUNK]
        self.convs = nn.ModuleList(
            nn.Conv2d(wide, channels * times, kernel, stride, padding, bias=False)  # type: ignore[arg-type]
            for wide, (times, kernel, stride, padding) in zip(inputs, TRUNK)
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(wide) for wide in inputs[1:])
        self.head = nn.Linear(inputs[-1], outputs)

    def forward(self, ink: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Ink (word, row, col) -> logits (word, frame, output), and features with 16, 8, 4 and 1 rows."""
        x, features = ink[:, None], []
        for number, (conv, norm) in enumerate(zip(self.convs, self.norms)):
            x = norm(conv(x)).relu_()
            if number in TAPS:
                features.append(x)
        return self.head(F.dropout(x[:, :, 0].transpose(1, 2), 0.15, self.training)).float(), features

    def frozen(self) -> Self:
        """A copy that cannot learn, with batch norm folded into its convolutions."""
        folded = copy.deepcopy(self).eval()
        folded.convs = nn.ModuleList(fuse_conv_bn_eval(*pair) for pair in zip(folded.convs, folded.norms))  # type: ignore
        folded.norms = nn.ModuleList(nn.Identity() for _ in TRUNK)
        return folded.requires_grad_(False).to(memory_format=torch.channels_last)


def _conv(wide: int, narrow: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(spectral_norm(nn.Conv2d(wide, narrow, kernel, stride, (kernel - 1) // 2)), nn.LeakyReLU(0.2))


class Discriminator(nn.Module):
    """Judges every column of a word at three scales and, if it is shown them, in the other critics' features.

    Each verdict can be conditioned, by projection, on the style and on the symbol that the column should show.
    It holds nothing that belongs to one data set's writers, so it serves any later fine-tuning.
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

    def forward(
        self, ink: Tensor, features: list[Tensor], style: Tensor | None = None, symbols: Tensor | None = None
    ) -> list[Tensor]:
        """-> verdicts (word, col / 8), higher for real. `symbols` (word, col / 8) and `style` (word, width)."""
        x = 2 * ink[:, None] - 0.5
        maps = [x := scale(x) for scale in self.scales] + [head(f) for head, f in zip(self.on_features, features)]
        asked = self.plain[None, None]
        if style is not None and symbols is not None:
            asked = asked + self.style(style).float()[:, None] + 4 * self.symbols(symbols)
        columns = [m.permute(0, 2, 3, 1).mean(1).float().unflatten(1, (ink.shape[2] // 8, -1)).mean(2) for m in maps]
        return [4 * (seen * question).sum(2) for seen, question in zip(columns, asked.split(self.sizes, 2))]


class MemoryProbe(nn.Module):
    """Reads straight from the style memory who wrote, how it was distorted, and which symbol each patch lies in."""

    def __init__(self, width: int, writers: int, symbols: int) -> None:
        super().__init__()
        self.writer = nn.Linear(width, DISTORTIONS + writers)
        self.symbols = nn.Linear(width, symbols)
