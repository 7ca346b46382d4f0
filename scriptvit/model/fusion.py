"""Symbol embeddings, and the decoder in which they read the style memory (the paper's equation 2)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scriptvit.model.config import Config


class ContentEncoder(nn.Module):
    def __init__(self, symbols: int, width: int) -> None:
        super().__init__()
        self.symbols = nn.Embedding(symbols, width)

    def forward(self, text: Tensor, start: Tensor | int = 0) -> Tensor:
        """Symbol numbers (word, symbol) -> queries (word, symbol, width), with positions counted from `start`."""
        half = self.symbols.embedding_dim // 2
        frequencies = 10000 ** (-torch.arange(half, device=text.device) / half)
        phases = (start + torch.arange(text.shape[1], device=text.device))[..., None] * frequencies
        return self.symbols(text) + torch.cat([phases.sin(), phases.cos()], -1) / 2


class FusionLayer(nn.Module):
    """A pre-norm decoder layer in which many words can share one memory, whose keys are then computed once."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.self_attn, self.multihead_attn = (
            nn.MultiheadAttention(config.width, config.heads, config.dropout, batch_first=True) for _ in range(2)
        )
        self.linear1, self.linear2 = (nn.Linear(config.width, config.width) for _ in range(2))
        self.norm1, self.norm2, self.norm3 = (nn.LayerNorm(config.width) for _ in range(3))
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: Tensor, memory: Tensor, bias: Tensor, need_weights: bool) -> tuple[Tensor, Tensor | None]:
        own = self.norm1(x)
        x = x + self.dropout(self.self_attn(own, own, own, need_weights=False)[0])
        queries = self.norm2(x).reshape(len(memory), -1, x.shape[2])
        read, weights = self.multihead_attn(queries, memory, memory, key_padding_mask=bias, need_weights=need_weights)
        x = x + self.dropout(read.reshape(x.shape))
        return x + self.dropout(self.linear2(self.dropout(F.gelu(self.linear1(self.norm3(x)))))), weights


class Fusion(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.layers = nn.ModuleList(FusionLayer(config) for _ in range(config.layers))
        self.norm = nn.LayerNorm(config.width)

    def forward(self, x: Tensor, memory: Tensor, bias: Tensor, need_weights: bool = False) -> tuple[Tensor, list]:
        """-> fused symbols (word, symbol, width) and, if needed, each layer's attention averaged over its heads.

        `memory` (word, token, width) and `bias` (word, token) may have one row, which all the words then share.
        """
        attention = []
        for layer in self.layers:
            x, weights = layer(x, memory, bias, need_weights)
            attention.append(weights)
        return self.norm(x), attention
