"""The losses. Equation numbers are the ScriptViT paper's."""

import torch
import torch.nn.functional as F
from torch import Tensor

from scriptvit.train.distort import DISTORTIONS


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)


def within(width: Tensor, columns: int, step: float) -> Tensor:
    """bool (word, column): which columns of `step` pixels begin inside words of this `width` (word,)."""
    return step * torch.arange(columns, device=width.device) < width[:, None]


def generator_hinge(fake: list[Tensor], mask: Tensor) -> Tensor:
    """Equation 3."""
    return -masked_mean(torch.stack(fake).mean(0), mask)


def discriminator_hinge(real: list[Tensor], real_mask: Tensor, fake: list[Tensor], fake_mask: Tensor) -> Tensor:
    """Equation 4."""
    wrong_real, wrong_fake = F.relu(1 - torch.stack(real)).mean(0), F.relu(1 + torch.stack(fake)).mean(0)
    return masked_mean(wrong_real, real_mask) + masked_mean(wrong_fake, fake_mask)


def reading_loss(logits: Tensor, text: Tensor) -> Tensor:
    """Equation 5: CTC for each word (word,), per symbol. Output 0 is the blank."""
    scores, (words, length) = logits.log_softmax(2).transpose(0, 1), text.shape
    lengths = torch.full((words,), len(scores)), torch.full((words,), length)
    return F.ctc_loss(scores, text + 1, *lengths, reduction="none", zero_infinity=True) / length


def writer_loss(logits: Tensor, mask: Tensor, writer: Tensor) -> Tensor:
    """Equation 6, on the classifier's logits (word, column, output) pooled under `mask`."""
    pooled = (logits * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)
    return F.cross_entropy(pooled[:, DISTORTIONS:], writer)
