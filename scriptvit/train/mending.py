"""The phase in which the generator learns to make the most of what is left of a damaged reference.

Explanations are tested by erasing ink. A model that has seen mostly whole letters takes half an o for another shape, so
any erasure changes the word, and the test cannot tell the ink that was drawn on from the rest. The flow stays as it is.
"""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import Tensor

from scriptvit.engine.loop import Losses
from scriptvit.model.flow_generator import FlowGenerator
from scriptvit.model.glyphs import Spelling
from scriptvit.model.running import as_shown
from scriptvit.model.style import as_bias, kept_first, take
from scriptvit.train.episodes import fill_rows
from scriptvit.train.losses import masked_mean
from scriptvit.train.phases import FlowPhase

REFERENCES, GLYPHS = 4, 48  # shown and written for each hand
WHOLE, BLURRED = 0.25, 0.1  # the shares of hands that lose nothing, and that are blurred
MOST_ERASED = 0.45  # of a word's ink
ANY_SYMBOL = 0.04  # the share of symbols that are drawn from the whole alphabet, so that rare ones are not forgotten


def erase_pieces(ink: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """uint8 ink without some round pieces, each about a random inked pixel."""
    left, places = ink.copy(), np.argwhere(ink > ink.max() // 3)
    enough = ink.sum() * (1 - rng.uniform(0.05, MOST_ERASED))
    for row, col in places[rng.integers(len(places), size=16)].tolist() if len(places) > 40 else ():
        cv2.circle(left, (col, row), int(rng.integers(2, 9)), 0, -1)
        if left.sum() < enough:
            break
    return left


class Mending(FlowPhase[tuple[Tensor, Spelling]]):
    """The flow is to be told the same from damaged references as it was from the whole ones before this phase."""

    name = "mending"
    decay = 0.0
    round_steps = 1
    validate_every = 10**9  # the best generator is the teacher, so it is replaced only at the end

    def begin(self, go_on: Callable[[], bool]) -> None:
        corpus, generator = self.course.corpus, self.course.networks.generator
        self.pages = list(corpus.groups(corpus.pages).values())
        self.train_only([generator.style_encoder, generator.fusion])

    def lr_factor(self, step: int, progress: float) -> float:
        return 0.15 * super().lr_factor(step, progress)

    def make_round(self, rng: np.random.Generator) -> list[tuple[Tensor, Spelling]]:
        """uint8 references (2, image, row, col), whole and with pieces erased; and a row of texts for each hand."""
        corpus, generator = self.course.corpus, self.course.networks.generator
        pairs, rows = list[tuple[np.ndarray, np.ndarray]](), []
        for _ in range(max(1, self.recipe.batch // 2 - 1)):
            page, blur = self.pages[rng.integers(len(self.pages))], rng.uniform(0.4, 1.2) * (rng.random() < BLURRED)
            shown = as_shown(generator, [corpus.reference(word)[0] for word in rng.choice(page, REFERENCES)])
            inks, whole = [255 - word.pixels for word in shown], rng.random() < WHOLE
            inks = [cv2.GaussianBlur(ink, (0, 0), blur) for ink in inks] if blur else inks
            pairs += [(ink, ink if whole else erase_pieces(ink, rng)) for ink in inks]
            spelt = [generator.glyphs.spell(self._text(rng)) for _ in range(12)]
            rows.append([spelt[n] for n in fill_rows([len(glyphs) for glyphs, _ in spelt], 1, GLYPHS)[0]])
        widest = -(-max(ink.shape[1] for ink, _ in pairs) // 8) * 8
        padded = np.stack([np.pad(pair, ((0, 0), (0, 0), (0, widest - pair[0].shape[1]))) for pair in pairs], 1)
        return [(torch.from_numpy(padded).to(self.device), Spelling.of(rows, self.device, GLYPHS))]

    def _text(self, rng: np.random.Generator) -> list[int]:
        corpus, alphabet = self.course.corpus, self.course.networks.generator.alphabet
        text = corpus.texts[rng.integers(len(corpus))][:8]
        return [int(rng.integers(len(alphabet))) if rng.random() < ANY_SYMBOL else alphabet.index[s] for s in text]

    def forward(self, step: int, chooser: np.random.Generator) -> Losses:
        ((whole, damaged), spelling), networks = self.batch(step), self.course.networks
        with torch.no_grad():
            wanted = _fused(networks.best, whole, spelling)
        off = _fused(networks.generator, damaged, spelling) - wanted
        told, pen = networks.best.flow.from_style(off), off @ networks.best.to_pen.weight.T
        return {"fused": masked_mean(told.float().abs().mean(2) + 0.1 * pen.float().abs().mean(2), spelling.word >= 0)}


def _fused(generator: FlowGenerator, inks: Tensor, spelling: Spelling) -> Tensor:
    tokens, keep = generator.encode(inks / 255)
    tokens, keep = tokens.view(len(spelling.word), -1, tokens.shape[2]), keep.view(len(spelling.word), -1)
    places = kept_first(keep)
    return generator.fuse(spelling, take(tokens, places), as_bias(keep.gather(1, places)).to(tokens.dtype), GLYPHS)
