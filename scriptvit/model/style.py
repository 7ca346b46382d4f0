"""The style encoder: word images -> one memory token for each patch (the paper's equation 1)."""

__lazy_modules__ = ["timm.models.vision_transformer"]

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn

from scriptvit.model.config import PixelConfig

INKED = 0.3


def on_canvas(words: Sequence[np.ndarray], canvas: tuple[int, int]) -> Tensor:
    """uint8 words, dark on white -> ink (image, row, col), each word at the top left of its canvas."""
    ink = np.zeros((len(words), *canvas), np.float32)
    for slot, word in zip(ink, words):
        slot[: word.shape[0], : word.shape[1]] = 1 - word / np.float32(255)
    return torch.from_numpy(ink)


def to_patches(ink: Tensor, patch: tuple[int, int]) -> Tensor:
    """(image, row, col) -> (image, patch, pixel), both in reading order."""
    return ink.unfold(1, patch[0], patch[0]).unfold(2, patch[1], patch[1]).flatten(3).flatten(1, 2)


def inked(patches: Tensor) -> Tensor:
    """(image, patch, pixel) -> bool (image, patch): its darkest pixel has over 30% of the image's darkest ink."""
    peak = patches.amax(2)
    return peak > INKED * peak.amax(1, keepdim=True)


def as_bias(keep: Tensor) -> Tensor:
    """What to add to attention scores so that only the tokens to `keep` are read."""
    return torch.where(keep, 0.0, -torch.inf)


def kept_first(keep: Tensor) -> Tensor:
    """bool (batch, token) -> (batch, most kept): each row's kept positions in order, then others to fill it."""
    return keep.byte().argsort(dim=1, descending=True, stable=True)[:, : max(1, int(keep.sum(1).max()))]


def take(tokens: Tensor, index: Tensor) -> Tensor:
    """(batch, token, width) and (batch, chosen) -> (batch, chosen, width)."""
    return tokens.gather(1, index[..., None].expand(-1, -1, tokens.shape[2]))


def in_place(tokens: Tensor, places: Tensor, keep: Tensor) -> Tensor:
    """Tokens (image, token, width) and their `places` -> (image, patch, width), shaped as `keep`."""
    return tokens.new_zeros(*keep.shape, tokens.shape[2]).scatter(1, places[..., None].expand_as(tokens), tokens)


class StyleEncoder(nn.Module):
    def __init__(self, config: PixelConfig) -> None:
        super().__init__()
        self.vit = VisionTransformer(
            img_size=config.canvas,
            patch_size=config.patch,
            in_chans=1,
            num_classes=0,
            embed_dim=config.vit_width,
            depth=config.vit_depth,
            num_heads=max(1, config.vit_width // 64),
        )
        self.project = nn.Linear(config.vit_width, config.width)
        self.norm = nn.LayerNorm(config.width)

    def forward(self, patches: Tensor, places: Tensor, bias: Tensor | None) -> Tensor:
        """Some patches (image, token, pixel) and their `places` on the canvas -> (image, token, width).

        `bias` (image, token) is added to every attention score that reads that token.
        """
        tokens, mask = self._embed(patches, places, bias)
        for block in self.vit.blocks:
            tokens = block(tokens, attn_mask=mask)
        return self.norm(self.project(self.vit.norm(tokens[:, 1:])))

    def attention(self, patches: Tensor, places: Tensor, bias: Tensor | None) -> Tensor:
        """-> (layer, image, token, token read), averaged over heads. What the class token gets is left out."""
        (tokens, mask), found = self._embed(patches, places, bias), []
        for block in self.vit.blocks:
            projected = block.attn.qkv(block.norm1(tokens)).unflatten(2, (3, block.attn.num_heads, -1))
            query, key, _ = projected.permute(2, 0, 3, 1, 4)
            scores = block.attn.scale * query @ key.mT
            found.append((scores if mask is None else scores + mask).softmax(3).mean(1)[:, 1:, 1:])
            tokens = block(tokens, attn_mask=mask)
        return torch.stack(found)

    def _embed(self, patches: Tensor, places: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor | None]:
        vit, embed = self.vit, self.vit.patch_embed.proj
        tokens = F.linear(1 - 2 * patches, embed.weight.flatten(1), embed.bias)
        tokens = tokens + F.embedding(places + 1, vit.pos_embed[0])
        tokens = torch.cat([(vit.cls_token + vit.pos_embed[:, :1]).expand(len(tokens), -1, -1), tokens], 1)
        return tokens, None if bias is None else F.pad(bias, (1, 0))[:, None, None]
