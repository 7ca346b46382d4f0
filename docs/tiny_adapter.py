"""A second model for ssaa: a stock nn.TransformerDecoder over a 2 x 20 grid. Untrained, it writes noise."""

import string

import torch
from torch import nn

import ssaa


class Tiny(nn.Module):
    alphabet = ssaa.Alphabet(tuple(string.ascii_letters))
    height, canvas, patch = 32, (32, 160), (16, 8)

    def __init__(self):
        super().__init__()
        self.patches = nn.Conv2d(1, 32, self.patch, stride=self.patch)
        self.symbols = nn.Embedding(len(self.alphabet), 32)
        self.decoder = nn.TransformerDecoder(nn.TransformerDecoderLayer(32, 4, 64), num_layers=2)
        self.draw = nn.Linear(32, 32 * 12)

    @property
    def cross_attention(self):
        return [layer.multihead_attn for layer in self.decoder.layers]

    def encode(self, ink):
        memory = self.patches(ink[:, None]).flatten(2).transpose(1, 2)
        return memory, torch.ones_like(memory[..., 0], dtype=torch.bool)

    def decode(self, memory, bias, texts):
        numbers = torch.tensor([[self.alphabet.index[s] for s in text] for text in texts], device=memory.device)
        fused = self.decoder(self.symbols(numbers.T), memory.transpose(0, 1), memory_key_padding_mask=bias)
        cells = self.draw(fused).sigmoid().unflatten(2, (32, 12))  # (symbol, word, row, col)
        return cells.permute(1, 2, 0, 3).flatten(2), None


def load():
    torch.manual_seed(0)
    return Tiny()
