"""Where each symbol of a transcribed word lies, as the recogniser sees it."""

import torch
import torch.nn.functional as F
from torch import Tensor

from scriptvit.train.critics import FRAME


def even_shares(text: Tensor) -> Tensor:
    return torch.full(text.shape, 1 / text.shape[1], device=text.device)


def place_posteriors(logits: Tensor, text: Tensor, frames: Tensor, lengths: Tensor) -> Tensor:
    """CTC logits (word, frame, 1 + symbol) and texts -> (word, frame, place): the chance that a frame reads a place."""
    # With a class of its own for each place in the text, the CTC gradient gives each place's posterior.
    own = logits.detach().gather(2, F.pad(text + 1, (1, 0))[:, None].expand(-1, logits.shape[1], -1)).requires_grad_()
    places = torch.arange(1, text.shape[1] + 1, device=text.device).expand(len(text), -1)
    with torch.enable_grad():
        loss = F.ctc_loss(own.log_softmax(2).transpose(0, 1), places, frames, lengths, reduction="sum")
    within = torch.arange(logits.shape[1], device=text.device) < frames.to(text.device)[:, None]
    return (own.detach().softmax(2) - torch.autograd.grad(loss, own)[0])[..., 1:].clamp(min=0) * within[..., None]


def symbol_shares(logits: Tensor, text: Tensor, widths: Tensor) -> Tensor:
    """CTC logits (word, frame, 1 + symbol) and texts of one length -> each symbol's share of its word's width.

    Symbols part half way between the mean frames at which they are read. Where the word is too narrow to be read,
    they share it evenly.
    """
    words, length = text.shape
    posterior = place_posteriors(logits, text, torch.full((words,), logits.shape[1]), torch.full((words,), length))
    frames = FRAME * torch.arange(logits.shape[1], device=text.device) + 0.5
    centres = (posterior * frames[:, None]).sum(1) / posterior.sum(1) / widths[:, None]
    edges = F.pad(F.pad((centres[:, 1:] + centres[:, :-1]).clamp(0, 2) / 2, (1, 0)), (0, 1), value=1)
    shares = torch.where(edges.isfinite().all(1, keepdim=True), edges.diff(dim=1), even_shares(text))
    shares = shares.clamp(0.35 / length, 2.5 / length)
    return shares / shares.sum(1, keepdim=True)
