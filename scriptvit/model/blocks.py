"""The transformer block of the flow generator, in which tokens attend within their word and mostly to near ones."""

import torch
from torch import Tensor, nn

HEAD_WIDTH = 64


def nearness(distance: Tensor, word: Tensor, heads: int, like: Tensor) -> Tensor:
    """Distances (row, token, token) and each token's word -> a bias (row, head, token, token), typed `like`.

    The first head looks at neighbours and the last at the whole word (Press and others, 2022). Since no position is
    absolute, words may be longer than any in training.
    """
    slopes = torch.logspace(-0.1, -1.5, heads, device=word.device).to(like.dtype)[:, None, None]
    return torch.where(word[:, :, None] == word[:, None], -distance, -torch.inf).to(like.dtype)[:, None] * slopes


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads, self.norm = width // HEAD_WIDTH, nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        for last in self.out, self.mlp[-1]:
            nn.init.zeros_(last.weight)  # type: ignore[arg-type]

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        weights, values = self.attend(x, bias)
        x = x + self.out((weights @ values).transpose(1, 2).flatten(2))
        return x + self.mlp(x)

    def attend(self, x: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """-> the attention (row, head, token, token read), and the values that it reads.

        For so few tokens, these plain products train three times as fast on a CPU as torch's fused attention.
        """
        query, key, values = self.qkv(self.norm(x)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return (query / HEAD_WIDTH**0.5 @ key.mT + bias).softmax(3), values
