"""What a handwriting generator must offer to be run and explained. `docs/adapters.md` has an example."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import torch
from torch import Tensor, nn

from scriptvit.alphabet import Alphabet, Symbols


@runtime_checkable
class HandwritingModel(Protocol):
    """Images are ink maps: float, 0 for paper and 1 for black."""

    alphabet: Alphabet
    height: int  # to which style words are scaled
    canvas: tuple[int, int]  # (rows, cols) of paper; each word lies at its top left
    patch: tuple[int, int]  # (rows, cols) of pixels behind each memory token

    @property
    def cross_attention(self) -> Sequence[nn.MultiheadAttention]:
        """The layers in which symbols read the memory, first to last."""

    def encode(self, ink: Tensor) -> tuple[Tensor, Tensor]:
        """Ink (image, row, col) -> memory (image, patch, width), and bool (image, patch): the patches that count.

        Patches are in reading order. No image may change another's tokens.
        """

    def decode(self, memory: Tensor, bias: Tensor, texts: Sequence[Symbols]) -> tuple[Tensor, Tensor | None]:
        """Memory (word, token, width) and texts of one length -> ink (word, row, col), and widths or None.

        `bias` (word, token) is to be added to the cross-attention's scores, as a float `memory_key_padding_mask` is.
        Widths (word, symbol), in pixels, ask for each symbol's even share of the columns to be stretched to that.
        """


@runtime_checkable
class ShowsMixing(Protocol):
    """What `rollout` needs besides: how symbols read each other, and how an image's patches do."""

    @property
    def self_attention(self) -> Sequence[nn.MultiheadAttention]:
        """The layer before each of `cross_attention`, in which symbols read each other."""

    def patch_attention(self, ink: Tensor) -> Tensor:
        """Ink (image, row, col) -> the encoder's attention (layer, image, patch, patch read), averaged over heads."""


@runtime_checkable
class TakesBias(Protocol):
    """What makes `fast` truer for an encoder that drops blank patches."""

    def encode_biased(self, ink: Tensor, bias: Tensor) -> Tensor:
        """The memory of `encode`, with `bias` (image, patch) added to every attention score that reads that patch."""


def device_of(model: HandwritingModel) -> torch.device:
    return model.cross_attention[0].out_proj.weight.device
