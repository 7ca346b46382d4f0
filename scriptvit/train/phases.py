"""What the phases of training share. A phase's `forward` draws a batch and returns its weighted losses."""

from collections.abc import Callable, Iterable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scriptvit.engine.loop import Losses, Phase
from scriptvit.model.style import StyleEncoder, as_bias
from scriptvit.train import losses
from scriptvit.train.alignment import symbol_shares
from scriptvit.train.batches import Batches, References, Words
from scriptvit.train.critics import MemoryProbe
from scriptvit.train.networks import Networks

ALIGNED_AT_ONCE = 128


def adam(parameters: Iterable[Tensor], rate: float, betas: tuple, decay: float = 0) -> torch.optim.Optimizer:
    return torch.optim.AdamW(list(parameters), rate, (float(betas[0]), float(betas[1])), weight_decay=decay, fused=True)


@torch.no_grad()
def follow(average: nn.Module, learner: nn.Module, decay: float, step: int) -> None:
    """Move a running average towards the learner; quickly at first, so that a short run is not all starting point."""
    ours, theirs = (
        [w for w in (*net.parameters(), *net.buffers()) if w.is_floating_point()] for net in (average, learner)
    )
    torch._foreach_lerp_(ours, theirs, 1 - min(decay, step / (step + 10)))


def remember(encoder: StyleEncoder, shown: References, words: int) -> tuple[Tensor, Tensor]:
    """-> each word's style memory (word, token, width), and which of its tokens count."""
    memory = encoder(shown.patches, shown.places, as_bias(shown.keep))
    return memory.reshape(words, -1, memory.shape[2]), shown.keep.reshape(words, -1)


def pooled(memory: Tensor, keep: Tensor) -> Tensor:
    return (memory * keep[..., None]).sum(1) / keep.sum(1, keepdim=True)


def probe_losses(probe: MemoryProbe, memory: Tensor, keep: Tensor, shown: References, real: Words) -> Losses:
    named = probe.writer(pooled(memory, keep)).float()[:, None]
    wrong = F.cross_entropy(probe.symbols(memory).float().flatten(0, 1), shown.symbols.flatten(), reduction="none")
    return {
        "probe_writer": 0.5 * losses.writer_loss(named, torch.ones_like(keep[:, :1]), real.writer, real.distortion),
        "probe_symbol": losses.masked_mean(wrong, keep.flatten()),
    }


class GeneratorPhase(Phase):
    """Holds what every phase needs. Only what a phase assigns to itself is trained and shared between processes."""

    def __init__(self, networks: Networks, batches: Batches, share: float) -> None:
        super().__init__(share)
        self.batches, self.recipe, self.networks = batches, batches.recipe, lambda: networks

    def follow(self, step: int) -> None:
        follow(self.networks().average, self.networks().generator, self.recipe.ema, step)

    def align(self, go_on: Callable[[], bool]) -> None:
        """Find every word's symbols with the recogniser as it now is."""
        batches, recogniser = self.batches, self.networks().recogniser.frozen()
        for bucket in batches.buckets:
            for which in bucket.members.split(ALIGNED_AT_ONCE):
                if not go_on():
                    return
                text, logits = batches.texts[which, : bucket.length].long(), recogniser(batches.cut(which, bucket.cols))
                batches.shares[which, : bucket.length] = symbol_shares(logits[0], text, batches.widths[which])
        batches.aligned = True

    def judge_without_learning(self, *shown: object) -> list[Tensor]:
        """The discriminator's verdicts, with gradients for the image only."""
        discriminator = self.networks().discriminator.requires_grad_(False).eval()
        verdicts = discriminator(*shown)
        discriminator.requires_grad_(True).train()
        return verdicts
