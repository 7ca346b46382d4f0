"""The one phase of a reader's training."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from scriptvit.engine.loop import Losses, Phase
from scriptvit.engine.optimisers import Muon, adam, warm_then_decay
from scriptvit.engine.weights import KeepsBest, update_ema
from scriptvit.htr.augment import augment
from scriptvit.htr.compose import Chart
from scriptvit.htr.decoding import aligned, decode, decoder_losses, padded
from scriptvit.htr.material import Material, Sample, composed, fewest_frames
from scriptvit.htr.model import Reader, as_batch
from scriptvit.metrics.reading import error_rate

COLUMNS = 3000  # of ink in a batch
SHORTCUT, AVERAGE = 0.2, 0.99
SELF_FROM, SELF_SURE = 0.4, 0.85  # the progress at which self-training begins, and the confidence that it asks for


class Readers(KeepsBest[Reader]):
    def __init__(self, reader: Reader) -> None:
        super().__init__(reader)
        self.reader = reader


class Learning(Phase):
    name = "reader"

    def __init__(self, readers: Readers, material: Material, rate: float, patience: int) -> None:
        super().__init__(1.0)
        self.readers, self.reader, self.material = lambda: readers, readers.reader, material
        self.rate, self.patience, self.progress = rate, patience, 0.0
        # A small source is drawn more often than its size asks, and a chart counts as a few hundred lines.
        sizes = np.array([300 if isinstance(s, Chart) else len(s) for s in material.sources]) ** 0.5
        self.chances = sizes / sizes.sum()

    def begin(self, go_on: Callable[[], bool]) -> None:
        ends = ("head", "decoder.out", "decoder.symbols", "encoder.convs.0")
        inner = {name: w for name, w in self.reader.named_parameters() if w.ndim > 1 and not name.startswith(ends)}
        others = [w for name, w in self.reader.named_parameters() if name not in inner]
        self.optimisers = [Muon(inner.values(), self.rate, 0.1), adam(others, self.rate, (0.9, 0.99), 0.01)]
        self.clip = 5.0

    def lr_factor(self, step: int, progress: float) -> float:
        self.progress = progress
        return warm_then_decay(step, progress, 0.03)

    def _draw(self, rng: np.random.Generator) -> list[Sample]:
        """Lines of about one width from one source."""
        source, drawn = self.material.sources[rng.choice(len(self.chances), p=self.chances)], list[Sample]()
        centre = rng.random()
        while len(drawn) < 2 or sum(sample.ink.shape[1] for sample in drawn) < COLUMNS - drawn[0].ink.shape[1] / 2:
            if isinstance(source, Chart):
                drawn.append(composed(source, rng, self.reader.config.stretch))
            else:
                place = 1 - abs(1 - abs(centre + rng.uniform(-0.1, 0.1)))
                drawn.append(source[min(len(source) - 1, int(place * len(source)))])
        return drawn

    def _self_labelled(self, rng: np.random.Generator) -> list[Sample]:
        """Untranscribed lines as the average reads them undistorted, where it is sure."""
        pool, symbols = self.material.unlabelled, self.reader.alphabet.symbols
        some = [pool[n] for n in rng.integers(len(pool), size=2)]
        read = zip(some, decode(self.readers().average, [sample.ink for sample in some]))
        sure = ((sample, d.outputs) for sample, d in read if len(d.outputs) and d.confidence.mean() > SELF_SURE)
        return [Sample(sample.name, sample.ink, tuple(symbols[n - 1] for n in outputs)) for sample, outputs in sure]

    def forward(self, step: int, chooser: np.random.Generator) -> Losses:
        rng, reader = np.random.default_rng(torch.initial_seed()), self.reader  # each process draws its own lines
        samples = self._draw(rng)
        if self.material.unlabelled and self.progress > SELF_FROM and step % 2:
            samples = (own := self._self_labelled(rng)) + samples[: 1 if own else None]
        texts = [np.array([reader.alphabet.index[symbol] + 1 for symbol in s.symbols] + [0]) for s in samples]
        outputs, lengths = (
            padded(texts, reader.device),
            torch.tensor([len(s.symbols) for s in samples], device=reader.device),
        )
        fewest = torch.tensor([fewest_frames(s.symbols) for s in samples], device=reader.device)
        ink, frames = augment(*as_batch([s.ink for s in samples], reader.device), fewest)
        local = reader.encoder.local(ink, frames)
        memory = reader.encoder(local, frames)
        logits = reader.head(F.dropout(memory, 0.2)).float()

        def ctc(logits: Tensor) -> Tensor:
            scores = logits.float().log_softmax(2).transpose(0, 1)
            return F.ctc_loss(scores, outputs, frames, lengths, reduction="sum", zero_infinity=True) / lengths.sum()

        # Reading straight from the convolutions ends CTC's first plateau sooner, and keeps each symbol over its ink.
        losses = {"ctc": ctc(logits), "shortcut": SHORTCUT * ctc(reader.head(local))}
        if reader.decoder:
            places = aligned(logits, frames, outputs, lengths)
            said = reader.decoder.taught(memory, frames, outputs[:, :-1], places[:, :-1])
            wrong = decoder_losses(*said, outputs, places, frames, lengths, 0.05).sum() / lengths.sum()
            losses["decoder"] = 0.5 * min(1, (step / 300) ** 2) * wrong
        return losses

    def after_step(self, step: int) -> None:
        update_ema(self.readers().average, self.reader, AVERAGE, step)

    def validate(self) -> dict[str, float]:
        """Finishes once the average has stopped getting better."""
        readers, lines = self.readers(), self.material.validation
        if not lines:
            readers.offer(None)
            return {}
        symbols = readers.average.alphabet.symbols
        read = [[symbols[n - 1] for n in d.outputs] for d in decode(readers.average, [line.ink for line in lines])]
        readers.offer(cer := error_rate([line.symbols for line in lines], read))
        if cer > 0.8:  # on CTC's first plateau nothing is read yet, and that is no reason to stop
            readers.stale.zero_()
        self.finished = 0 < self.patience <= int(readers.stale)
        return {"composed_line_errors" if self.material.composed_validation else "cer": cer}
