"""The flow generator's style encoder: levelled words -> one memory token for each inked patch."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scriptvit.model.blocks import HEAD_WIDTH, Block, nearness
from scriptvit.model.config import FlowConfig

CANVAS, PATCH = (64, 320), 8
GAP = 16  # px of paper between words on a strip. The stem sees 11 px past a patch, so no word reaches another.


class LevelledStyleEncoder(nn.Module):
    def __init__(self, config: FlowConfig) -> None:
        super().__init__()
        fine, middle, coarse = config.stem
        shapes = (1, fine, 4, 2), (fine, middle, 4, 2), (middle, middle, 3, 1), (middle, coarse, 4, 2)
        self.stem = nn.ModuleList(nn.Conv2d(*shape, padding=1, bias=False) for shape in shapes)  # paper stays zero
        for conv in self.stem:
            nn.init.kaiming_normal_(conv.weight)  # type: ignore[arg-type]
        self.embed, self.rows = nn.Linear(coarse, config.width), nn.Embedding(CANVAS[0] // PATCH, config.width)
        nn.init.normal_(self.rows.weight, std=0.2)
        self.blocks = nn.ModuleList(Block(config.width) for _ in range(config.vit_depth))
        self.norm, self.heads = nn.LayerNorm(config.width), config.width // HEAD_WIDTH

    def patch_features(self, words: Sequence[Tensor]) -> list[Tensor]:
        """Ink (row, col) for each word, in whole patches -> its (row, col, feature). The words share one strip."""
        strip = torch.cat([F.pad(word, (GAP, 0)) for word in words], 1)
        x = 3 * F.pad(strip, (0, GAP + -(strip.shape[1] + GAP) % (256 if strip.shape[1] > 2000 else 32)))[None, None]
        x = F.silu(self.stem[1](F.silu(self.stem[0](x.contiguous(memory_format=torch.channels_last)))))
        x = self.stem[3](x + F.silu(self.stem[2](x)))[0].permute(1, 2, 0)
        sizes = [size for word in words for size in (GAP // PATCH, word.shape[1] // PATCH)]
        return list(x[:, : sum(sizes)].split(sizes, 1)[1::2])

    def forward(self, features: Tensor, places: Tensor, word: Tensor, bias: Tensor | None = None) -> Tensor:
        """Patches' features (row, token, feature), their (row, col) and their words -> (row, token, width).

        `bias` (row, token) is added to every attention score that reads that token.
        """
        x, among = self._embed(features, places, word)
        for block in self.blocks:
            x = block(x, among if bias is None else among + bias[:, None, None])
        return self.norm(x)

    def attention(self, features: Tensor, places: Tensor, word: Tensor) -> Tensor:
        """-> (layer, row, token, token read), averaged over heads."""
        (x, among), found = self._embed(features, places, word), []
        for block in self.blocks:
            found.append(block.attend(x, among)[0].mean(1))  # type: ignore[operator]
            x = block(x, among)
        return torch.stack(found)

    def _embed(self, features: Tensor, places: Tensor, word: Tensor) -> tuple[Tensor, Tensor]:
        down, across = (axis[:, :, None] - axis[:, None] for axis in places.float().unbind(2))
        x = self.embed(features)
        return x + self.rows(places[..., 0]).to(x.dtype), nearness(across.abs() + down.abs() / 3, word, self.heads, x)
