"""ScriptViT: style images and a text in, that text in that hand out."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scriptvit.alphabet import Alphabet, Symbols
from scriptvit.intake.word import HEIGHT
from scriptvit.model.config import SYMBOL_WIDTH, PixelConfig
from scriptvit.model.fusion import ContentEncoder, Fusion
from scriptvit.model.style import StyleEncoder, as_bias, in_place, inked, kept_first, take, to_patches
from scriptvit.model.synthesis import Synthesis


class PixelGenerator(nn.Module):
    """The `paper` configuration, and every checkpoint of version 1. Images and words are kept apart."""

    height = HEIGHT

    def __init__(self, config: PixelConfig, alphabet: Alphabet) -> None:
        super().__init__()
        self.config, self.alphabet = config, alphabet
        self.canvas, self.patch = config.canvas, (config.patch, config.patch)
        self.style_encoder = StyleEncoder(config)
        self.content_encoder = ContentEncoder(len(alphabet), config.width)
        self.fusion = Fusion(config.width, config.width, config.layers, config.heads, config.dropout)
        self.synthesis = Synthesis(config)
        self.advance = nn.Linear(config.width, 1)
        self.stretch_cue = nn.Parameter(torch.zeros(config.width))

    @property
    def device(self) -> torch.device:
        return self.stretch_cue.device

    @property
    def cross_attention(self) -> list[nn.MultiheadAttention]:
        return [layer.multihead_attn for layer in self.fusion.layers]  # type: ignore[misc]

    @property
    def self_attention(self) -> list[nn.MultiheadAttention]:
        return [layer.self_attn for layer in self.fusion.layers]  # type: ignore[misc]

    def encode(self, ink: Tensor) -> tuple[Tensor, Tensor]:
        """Ink (image, row, col) -> memory (image, patch, width), and which patches are in it (image, patch)."""
        keep, patches, places, bias = self._shown(ink)
        return in_place(self.style_encoder(patches, places, bias), places, keep), keep

    def encode_biased(self, ink: Tensor, bias: Tensor) -> Tensor:
        keep, patches, places, _ = self._shown(ink)
        return in_place(self.style_encoder(patches, places, (bias + as_bias(keep)).gather(1, places)), places, keep)

    def patch_attention(self, ink: Tensor) -> Tensor:
        """Ink (image, row, col) -> the ViT's attention (layer, image, patch, patch read), averaged over heads."""
        keep, patches, places, bias = self._shown(ink)
        spread = F.one_hot(places, keep.shape[1]).to(ink.dtype)
        return spread.mT @ self.style_encoder.attention(patches, places, bias) @ spread

    def _shown(self, ink: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
        """-> which patches count, and the style encoder's arguments."""
        patches = to_patches(ink, self.patch)
        keep = inked(patches) if self.config.drop_blank else patches.new_ones(patches.shape[:2], dtype=torch.bool)
        places = kept_first(keep)
        return keep, take(patches, places), places, as_bias(keep.gather(1, places)) if self.config.drop_blank else None

    def decode(self, memory: Tensor, bias: Tensor, texts: Sequence[Symbols]) -> tuple[Tensor, Tensor]:
        """Write words of one length: -> ink (word, row, col) at 16 px a symbol, and natural widths (word, symbol).

        `memory` is (word, token, width), and `bias` (word, token) is added to the attention scores.
        """
        if memory.stride(0) == 0 and bias.stride(0) == 0:  # one style, expanded
            memory, bias = memory[:1], bias[:1]
        numbers = torch.tensor([[self.alphabet.index[symbol] for symbol in text] for text in texts], device=self.device)
        fused = self.fusion(self.content_encoder(numbers), memory, bias)
        widths = self.widths(fused)
        return self.draw(fused, widths), widths

    def widths(self, fused: Tensor) -> Tensor:
        """Each symbol's natural width in pixels, (word, symbol)."""
        widths = SYMBOL_WIDTH * self.advance(fused)[..., 0].float().clamp(-4, 3).exp()
        return widths if self.config.symbol_widths else widths.mean(1, keepdim=True).expand_as(widths)

    def draw(self, fused: Tensor, widths: Tensor) -> Tensor:
        """Synthesis is told how far each symbol will be stretched, so that the pen comes out round."""
        return self.synthesis(fused + (widths / SYMBOL_WIDTH).log()[..., None] * self.stretch_cue)
