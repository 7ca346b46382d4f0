"""A style, ready to write words for a page."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np

from scriptvit.alphabet import Symbols
from scriptvit.intake import Word
from scriptvit.intake.level import SIZE, ZOOM
from scriptvit.intake.word import rescale
from scriptvit.layout.zones import body
from scriptvit.model.drawing import Written
from scriptvit.model.protocol import HandwritingModel
from scriptvit.model.running import encode_references, write_words

SMALL, TALL = ("manner", "source", "season"), ("height", "kindly", "played")  # words that show a hand's lines
AT_ONCE = 512
SPACE = 1.4  # letters' widths: the usual gap between words among IAM's training writers


@dataclass(frozen=True, eq=False)
class Sized:
    symbols: Symbols
    ink: np.ndarray  # uint8 (row, col): 0 is paper
    baseline: float  # its row in `ink`


class Hand:
    """Every word is scaled by one factor, which makes the hand's small letters `x_height` high.

    `space` is the writer's own where the style was cut from a line or page, and else follows the letters' width.
    """

    def __init__(self, model: HandwritingModel, words: Sequence[Word], x_height: float, noise: float) -> None:
        self.model, self.x_height, self.noise, self.style = model, x_height, noise, encode_references(model, words)
        self.latin = not model.alphabet.named and set("".join(SMALL + TALL)) <= set(model.alphabet.symbols)
        self._top, self._foot = -0.8 * ZOOM * SIZE, 0.8 * ZOOM * SIZE  # of the small letters, from the words' middle
        self.above, self.below, letter = 2.2 * x_height, 1.1 * x_height, 1.2 * x_height
        if self.latin:
            texts = [tuple(word) for word in SMALL + TALL]
            written = write_words(model, self.style, texts, noise=0)
            if written[0].middle is not None:
                self._top, self._foot = np.mean([_small_letters(word) for word in written[: len(SMALL)]], 0)
            sized = list(map(self._sized, written, texts))
            self.above = float(np.clip(max(word.baseline for word in sized) / x_height + 0.3, 1.8, 3.2)) * x_height
            self.below = (
                float(np.clip(max(len(word.ink) - word.baseline for word in sized) / x_height, 0.8, 2)) * x_height
            )
            letter = float(np.mean([word.ink.shape[1] / len(word.symbols) for word in sized]))
        seen = [word.photo.spacing for word in words if word.photo and word.photo.spacing > 0]
        self.space = x_height * float(np.clip(np.median(seen) if seen else SPACE * letter / x_height, 0.7, 3.5))

    def write(self, texts: Iterable[Symbols], rng: np.random.Generator) -> Iterator[Sized]:
        """Each word is drawn anew, with a seed from `rng`. Many are drawn at once, ahead of their being asked for."""
        for some in batched(texts, AT_ONCE):
            seeds = rng.integers(2**31, size=len(some)).tolist()
            yield from map(self._sized, write_words(self.model, self.style, some, seeds, self.noise), some)

    def _sized(self, word: Written, symbols: Symbols) -> Sized:
        if word.middle is None:
            height, baseline = len(word.pixels) * np.array(body(symbols if self.latin else None))
        else:
            height, baseline = self._foot - self._top, word.middle + self._foot
        rows, cols = (max(1, round(side * self.x_height / height)) for side in word.pixels.shape)
        return Sized(symbols, rescale(255 - word.pixels, rows, cols), baseline * rows / len(word.pixels))


def _small_letters(word: Written) -> np.ndarray:
    """The top and the foot of a word of small letters, as rows from its middle."""
    above = (255 - word.pixels).sum(1).cumsum()
    return np.searchsorted(above, np.array([0.02, 0.98]) * above[-1]) + np.array([0, 1]) - (word.middle or 0)
