"""Symbol embeddings, and the decoder in which they read the style memory (the paper's equation 2)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class ContentEncoder(nn.Module):
    def __init__(self, symbols: int, width: int) -> None:
        super().__init__()
        self.symbols = nn.Embedding(symbols, width)

    def forward(self, text: Tensor) -> Tensor:
        """Symbol numbers (word, symbol) -> queries (word, symbol, width)."""
        half = self.symbols.embedding_dim // 2
        frequencies = 10000 ** (-torch.arange(half, device=text.device) / half)
        phases = torch.arange(text.shape[1], device=text.device)[..., None] * frequencies
        return self.symbols(text) + torch.cat([phases.sin(), phases.cos()], -1) / 2


class FusionLayer(nn.Module):
    """A pre-norm decoder layer in which many words can share one memory, whose keys are then computed once."""

    def __init__(self, width: int, hidden: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.self_attn, self.multihead_attn = (
            nn.MultiheadAttention(width, heads, dropout, batch_first=True) for _ in range(2)
        )
        self.linear1, self.linear2 = nn.Linear(width, hidden), nn.Linear(hidden, width)
        self.norm1, self.norm2, self.norm3 = (nn.LayerNorm(width) for _ in range(3))
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, memory: Tensor, bias: Tensor, among: Tensor | None) -> Tensor:
        # Asking for the weights selects torch's plain attention, which trains faster on a CPU than its fused one.
        own, plain = self.norm1(x), {"need_weights": self.training and x.is_cpu, "average_attn_weights": False}
        x = x + self.dropout(self.self_attn(own, own, own, attn_mask=among, **plain)[0])
        queries = self.norm2(x).reshape(len(memory), -1, x.shape[2])
        read, _ = self.multihead_attn(queries, memory, memory, key_padding_mask=bias, **plain)
        x = x + self.dropout(read.reshape(x.shape))
        return x + self.dropout(self.linear2(self.dropout(F.gelu(self.linear1(self.norm3(x))))))


class Fusion(nn.Module):
    def __init__(self, width: int, hidden: int, layers: int, heads: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.layers = nn.ModuleList(FusionLayer(width, hidden, heads, dropout) for _ in range(layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, memory: Tensor, bias: Tensor, among: Tensor | None = None) -> Tensor:
        """Queries (row, symbol, width) -> fused symbols. `among` (row * head, symbol, symbol) biases self-attention.

        `memory` (style, token, width) and `bias` (style, token) may have fewer rows, which neighbours then share.
        """
        for layer in self.layers:
            x = layer(x, memory, bias, among)
        return self.norm(x)
