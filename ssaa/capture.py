"""Stage 1: the attention with which each symbol read the style memory."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scriptvit.errors import InputError

ARGUMENTS = ("query", "key", "value", "key_padding_mask", "need_weights", "attn_mask", "average_attn_weights")
_registering = threading.Lock()


@dataclass(frozen=True, eq=False)
class Reading:
    """One call of an attention layer."""

    layer: nn.MultiheadAttention
    weights: Tensor  # (batch, head, query, token)
    memory: Tensor  # as the layer was given it
    output: Tensor  # as the layer returned it, on the gradient's path

    def batch_first(self, tensor: Tensor) -> Tensor:
        """The layer's order of axes <-> (batch, position, width)."""
        return tensor if self.layer.batch_first else tensor.transpose(0, 1)

    def values(self) -> Tensor:
        """What each head takes from each token: (batch, head, token, head's width)."""
        layer, start = self.layer, 2 * self.layer.embed_dim
        weight = layer.v_proj_weight if layer.in_proj_weight is None else layer.in_proj_weight[start:]
        bias = None if layer.in_proj_bias is None else layer.in_proj_bias[start:]
        return F.linear(self.batch_first(self.memory), weight, bias).unflatten(2, (layer.num_heads, -1)).transpose(1, 2)

    def exits(self) -> Tensor:
        """Each head's part of the output projection: (head, head's width, width)."""
        return self.layer.out_proj.weight.T.unflatten(0, (self.layer.num_heads, -1))


@torch.no_grad()
def _weights(layer: nn.MultiheadAttention, given: dict[str, Any]) -> Tensor:
    """(batch, head, query, token) for a call with these arguments.

    Asking the call itself for them would switch its kernel, and so change the last digits of its output.
    """
    query, key = (given[name] if layer.batch_first else given[name].transpose(0, 1) for name in ("query", "key"))
    packed, heads = layer.in_proj_weight, (layer.num_heads, -1)
    to_query, to_key = (layer.q_proj_weight, layer.k_proj_weight) if packed is None else packed.chunk(3)[:2]
    bias = None if layer.in_proj_bias is None else layer.in_proj_bias[: layer.embed_dim]
    asked = F.linear(query, to_query, bias).unflatten(2, heads).transpose(1, 2) / layer.head_dim**0.5
    # The keys' bias adds the same to every token's score, so it drops out of the softmax.
    if query.shape[1] * layer.num_heads < layer.embed_dim:  # a few queries are cheaper to project than many tokens
        scores = ((asked @ to_key.unflatten(0, heads)).flatten(1, 2) @ key.mT).unflatten(1, heads)
    else:
        scores = asked @ F.linear(key, to_key).unflatten(2, heads).permute(0, 2, 3, 1)
    padding, mask = given.get("key_padding_mask"), given.get("attn_mask")
    padding = None if padding is None else padding[:, None, None]
    for part in padding, mask if mask is None or mask.ndim == 2 else mask.view(scores.shape):
        if part is not None:
            scores = scores.masked_fill(part, -torch.inf) if part.dtype == torch.bool else scores + part
    return scores.softmax(3)


@contextmanager
def watching(layers: Sequence[nn.MultiheadAttention], see: Callable[[Reading], Tensor | None]) -> Iterator[None]:
    """Show `see` every call that this thread makes of these layers. A tensor that it returns replaces the output."""
    thread = threading.get_ident()

    def hook(layer: nn.MultiheadAttention, *call: Any) -> tuple | None:
        if threading.get_ident() != thread:
            return None
        args, kwargs, result = call
        given = dict(zip(ARGUMENTS, args)) | kwargs
        output = see(Reading(layer, _weights(layer, given), given["value"], result[0]))
        return None if output is None else (output, *result[1:])

    with ExitStack() as hooks:
        with _registering:
            for layer in layers:
                hooks.enter_context(layer.register_forward_hook(hook, with_kwargs=True))
        yield


@contextmanager
def capture(layers: Sequence[nn.MultiheadAttention]) -> Iterator[list[Reading]]:
    """Collect a `Reading` of each call of these layers inside the block. The model's output does not change."""
    readings: list[Reading] = []
    with watching(layers, readings.append):
        yield readings


def by_word(readings: Sequence[Reading], layers: int, words: int, symbols: int) -> Tensor:
    """-> (word, layer, head, symbol, token), whether each word had its own row of queries or all shared one."""
    shapes = {reading.weights.shape for reading in readings}
    if len(readings) != layers or len(shapes) != 1 or (shape := shapes.pop())[0] * shape[2] != words * symbols:
        raise InputError(
            "The model's decode must call each of its cross_attention layers once, with the same number of heads"
            " and one query for each symbol: see docs/adapters.md."
        )
    rows = [reading.weights.transpose(1, 2).reshape(words, symbols, shape[1], shape[3]) for reading in readings]
    return torch.stack(rows, 1).transpose(2, 3)


def average(
    attention: np.ndarray, layer: int = -1, heads: Sequence[int] | None = None, symbols: Sequence[int] | None = None
) -> np.ndarray:
    """Equation 10: (layer, head, symbol, ...) -> (...), one layer averaged over heads and symbols. `None` is all.

    >>> average(np.array([[[[1.0, 0.0], [0.5, 0.5]], [[0.0, 1.0], [0.1, 0.9]]]]))
    array([0.4, 0.6])
    """
    chosen = attention[layer] if heads is None else attention[layer][list(heads)]
    return (chosen if symbols is None else chosen[:, list(symbols)]).mean((0, 1))
