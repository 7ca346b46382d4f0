"""A style, ready to write words at one x-height."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from scriptvit.alphabet import Symbols
from scriptvit.intake import Word
from scriptvit.intake.word import rescale
from scriptvit.layout.zones import Reach, body
from scriptvit.model.protocol import HandwritingModel
from scriptvit.model.running import encode_words, write_words

PROBES = [tuple(word) for word in ("number", "common", "hammer", "manage", "summary", "unknown")]
SPACE = 1.55  # letters' widths: the usual gap between words among IAM's training writers
REMEMBERED = 5000


@dataclass(frozen=True, eq=False)
class Written:
    symbols: Symbols
    ink: np.ndarray  # uint8 (row, col): 0 is paper
    baseline: float  # its row in `ink`


class Hand:
    """`space` is the writer's own where the style was cut from a line or page, and else follows the letters' width."""

    def __init__(self, model: HandwritingModel, words: Sequence[Word], x_height: float) -> None:
        self.model, self.x_height, self._written = model, x_height, dict[Symbols, Written]()
        self.style = encode_words(model, [word.pixels for word in words])
        self.latin = not model.alphabet.named and {s for probe in PROBES for s in probe} <= set(model.alphabet.symbols)
        self.reach, letter = Reach(0.7, 0.7), 1.2
        if self.latin:
            pictures = write_words(model, self.style, PROBES)
            heights, baselines = np.array([body(w, text, Reach(), 0.1) for w, text in zip(pictures, PROBES)]).T
            up, down = baselines / heights - 1.08, (model.height - baselines) / heights - 0.07
            self.reach = Reach(*np.clip([up[[0, 2, 5]].mean(), down[3:5].mean()], 0.5, 1.8).tolist())
            letter = float(np.mean([w.shape[1] / len(text) for w, text in zip(pictures, PROBES)] / heights))
        seen = [word.photo.spacing for word in words if word.photo and word.photo.spacing > 0]
        self.space = x_height * float(np.clip(np.median(seen) if seen else SPACE * letter, 0.7, 3.5))
        self.above, self.below = x_height * (1.25 + self.reach.up), x_height * (0.25 + self.reach.down)

    def write(self, texts: Sequence[Symbols]) -> list[Written]:
        """Each different word is drawn once."""
        if len(self._written) > REMEMBERED:
            self._written.clear()
        new = [text for text in dict.fromkeys(texts) if text not in self._written]
        self._written |= zip(new, map(self._sized, write_words(self.model, self.style, new), new))
        return [self._written[text] for text in texts]

    def _sized(self, word: np.ndarray, symbols: Symbols) -> Written:
        # In another script nothing says which symbols are tall, so every word keeps its full height.
        height, baseline = body(word, symbols, self.reach) if self.latin else (len(word) / 2.4, len(word) * 1.7 / 2.4)
        rows, cols = (max(2, round(side * self.x_height / height)) for side in word.shape)
        if self.latin and set(symbols) <= set("-_~="):
            cols = max(cols, round(0.8 * self.x_height * len(symbols)))
        ink = rescale(255 - word, rows, cols)
        if rows < len(word) / 3:  # a lone mark is drawn huge, and must not fade as it shrinks
            ink = cv2.normalize(ink, None, 255 - int(word.min()), norm_type=cv2.NORM_INF)
        return Written(symbols, ink, baseline * rows / len(word))


def varied(ink: np.ndarray, rng: np.random.Generator, amount: float) -> np.ndarray:
    """The same word as a hand would repeat it: a little wider or narrower, and bent. Its rim stays where it is."""
    if not amount:
        return ink
    rows, cols = len(ink), max(2, round(ink.shape[1] * np.exp(0.03 * amount * rng.standard_normal())))
    knots = rng.standard_normal((4, 3 + 2 * cols // rows, 2), np.float32) * np.float32(0.022 * amount * rows)
    knots[[0, -1], :, 1] = knots[:, [0, -1], 0] = 0
    field = cv2.resize(knots, (cols, rows), interpolation=cv2.INTER_CUBIC)
    field[..., 0] += np.linspace(0, ink.shape[1] - 1, cols, dtype=np.float32)
    field[..., 1] += np.arange(rows, dtype=np.float32)[:, None]
    return cv2.remap(ink, field, None, cv2.INTER_CUBIC)
