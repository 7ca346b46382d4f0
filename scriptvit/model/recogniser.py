"""A small convolutional network for words 32 px high: the recogniser, and the paper's writer classifier."""

import copy
from itertools import groupby
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from scriptvit.model.style import on_canvas

FRAME = 4  # pixels for each column of the recogniser's output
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

    def forward(self, ink: Tensor) -> Tensor:
        """Ink (word, row, col) -> logits (word, frame, output)."""
        x = ink[:, None]
        for conv, norm in zip(self.convs, self.norms):
            x = norm(conv(x)).relu_()
        return self.head(F.dropout(x[:, :, 0].transpose(1, 2), 0.15, self.training)).float()

    def frozen(self) -> Self:
        """A copy that cannot learn, with batch norm folded into its convolutions."""
        folded = copy.deepcopy(self).eval()
        folded.convs = nn.ModuleList(fuse_conv_bn_eval(*pair) for pair in zip(folded.convs, folded.norms))  # type: ignore
        folded.norms = nn.ModuleList(nn.Identity() for _ in TRUNK)
        return folded.requires_grad_(False).to(memory_format=torch.channels_last)


@torch.no_grad()
def read_words(recogniser: Critic, words: list[np.ndarray]) -> list[list[int]]:
    """The likeliest symbol numbers for each uint8 word."""
    cols = -(-max(word.shape[1] for word in words) // 64) * 64 + 8
    best = recogniser(on_canvas(words, (len(words[0]), cols)).to(recogniser.head.weight.device)).argmax(2)
    return [[label - 1 for label, _ in groupby(path) if label] for path in best.tolist()]
