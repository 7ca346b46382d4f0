"""Where each symbol of a transcribed word lies, as a recogniser sees it."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from scriptvit.model.recogniser import FRAME


def place_posteriors(logits: Tensor, text: Tensor, frames: Tensor, lengths: Tensor) -> Tensor:
    """CTC logits (word, frame, 1 + symbol) and texts -> (word, frame, place): the chance that a frame reads a place."""
    # With a class of its own for each place in the text, the CTC gradient gives each place's posterior.
    own = logits.detach().gather(2, F.pad(text + 1, (1, 0))[:, None].expand(-1, logits.shape[1], -1)).requires_grad_()
    places = torch.arange(1, text.shape[1] + 1, device=text.device).expand(len(text), -1)
    with torch.enable_grad():
        loss = F.ctc_loss(own.log_softmax(2).transpose(0, 1), places, frames, lengths, reduction="sum")
    within = torch.arange(logits.shape[1], device=text.device) < frames.to(text.device)[:, None]
    return (own.detach().softmax(2) - torch.autograd.grad(loss, own)[0])[..., 1:].clamp(min=0) * within[..., None]


def symbol_centres(logits: Sequence[Tensor], texts: Sequence[Sequence[int]]) -> list[np.ndarray]:
    """CTC logits (frame, 1 + symbol) and symbol numbers for each word -> the mean column at which each is read.

    In a word that is too narrow to be read, the symbols are evenly spaced.
    """
    frames, lengths = (torch.tensor([len(own) for own in part]) for part in (logits, texts))
    padded = pad_sequence(list(logits), True), pad_sequence([torch.tensor(text) for text in texts], True)
    posterior = place_posteriors(*padded, frames, lengths)
    cols = FRAME * torch.arange(posterior.shape[1]) + 0.5
    centres = ((posterior * cols[:, None]).sum(1) / posterior.sum(1)).numpy()
    even = [(np.arange(len(text)) + 0.5) * FRAME * max(1, len(own) - 2) / len(text) for own, text in zip(logits, texts)]
    read = [row[: len(text)] for row, text in zip(centres, texts)]
    return [own if np.isfinite(own).all() else spaced for own, spaced in zip(read, even)]
