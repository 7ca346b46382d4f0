"""The losses. Equation numbers are the ScriptViT paper's."""

import torch
import torch.nn.functional as F
from torch import Tensor

from scriptvit.model.synthesis import REACH
from scriptvit.train.critics import DISTORTIONS

LOOKUP_ENOUGH, DEEP_ENOUGH = 0.6, 2.1


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)


def within(widths: Tensor, columns: int, step: float) -> Tensor:
    """bool (word, column): which columns of `step` pixels begin inside a word whose symbols have these widths."""
    return step * torch.arange(columns, device=widths.device) < widths.sum(1, keepdim=True)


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


def writer_loss(logits: Tensor, mask: Tensor, writer: Tensor, distortion: Tensor | None) -> Tensor:
    """Equation 6, on logits (word, column, 4 + writer) pooled under `mask`; and the error in any distortion."""
    pooled = (logits * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)
    if distortion is None:
        return F.cross_entropy(pooled[:, DISTORTIONS:], writer)
    named = F.cross_entropy(pooled[:, DISTORTIONS:], writer, label_smoothing=0.1)
    return named + 2 * F.mse_loss(pooled[:, :DISTORTIONS], distortion)


def texture_distance(fake: list[Tensor], real: list[Tensor]) -> Tensor:
    """How far two words' features (word, channel, row, col) lie apart, averaged along the word."""
    means = [(a.permute(0, 2, 3, 1).mean(2).float(), b.permute(0, 2, 3, 1).mean(2).float()) for a, b in zip(fake, real)]
    return torch.stack([(a - b).abs().mean() / b.mean().clamp(min=1e-4) for a, b in means]).mean()


def ink_distance(fake: Tensor, real: Tensor) -> Tensor:
    """How far two words differ in their amount of ink and in its darkness."""
    fake_sums, real_sums = (torch.stack([x.sum((1, 2)), (x * x).sum((1, 2))]) + 1 for x in (fake.clamp(min=0), real))
    ratio = (fake_sums / real_sums).log()
    return ratio[0].abs().mean() + 2 * (ratio[1] - ratio[0]).abs().mean()


def shape_distance(fake: Tensor, real: Tensor, mask: Tensor) -> Tensor:
    """Cosine distance of each feature column from its best match in the same or a neighbouring place, both ways."""
    a, b = (F.normalize(f.permute(0, 3, 2, 1).flatten(2).float(), dim=2) for f in (fake, real))
    place = torch.arange(a.shape[1], device=a.device)
    likeness = a @ b.transpose(1, 2) - 2.0 * ((place[:, None] - place).abs() > 1)
    return masked_mean(1 - (likeness.amax(1) + likeness.amax(2)) / 2, mask)


def pixel_distance(fake: Tensor, real: Tensor, mask: Tensor) -> Tensor:
    """Mean difference in ink over squares of 4 px, which forgives a stroke that is one pixel out."""
    return masked_mean(F.avg_pool2d(fake - real, 4, 2, 1).abs().mean(1), mask)


def overshoot(drawn: Tensor) -> Tensor:
    """How far synthesis goes into the flat ends of its tanh, where bare paper could never learn to become ink."""
    depth = ((drawn - 0.5).abs() / REACH).clamp(max=1 - 1e-6).atanh()
    return F.relu(depth - DEEP_ENOUGH).mean()


def lookup_loss(attention: Tensor, same: Tensor) -> Tensor:
    """Asks each symbol to put 60% of its attention (word, symbol, token) on patches of the `same` symbol, if any."""
    share = (attention.float() * same).sum(2)
    return masked_mean(F.relu(-((share + 1e-3) / LOOKUP_ENOUGH).log()), same.any(2))
