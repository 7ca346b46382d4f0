"""Teach a generator its rarest symbols pixel by pixel, while it keeps writing all else as it did.

A frozen copy writes each word with a stand-in for the symbol, and the symbol's sketch is drawn there in the same pen.

Usage: python training/redraw_symbols.py WORDS.parquet IN.pt OUT.pt STEPS [EARLIER_OUT.pt]

With an earlier result, it goes on from that at a third of the rate.
"""

import sys
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import torch
import torch.nn.functional as F
from compose_words import Hand
from scipy.ndimage import map_coordinates
from symbol_sketches import ALONE, SKETCHES
from torch import Tensor

from scriptvit.checkpoint import Checkpoint
from scriptvit.command import keep_freed_memory
from scriptvit.data.corpus import Corpus, load_corpus
from scriptvit.intake import CANVAS_WIDTH
from scriptvit.metrics import traits
from scriptvit.model.generator import Generator
from scriptvit.model.running import encode_words
from scriptvit.model.stretch import stretch
from scriptvit.progress import Reporter
from scriptvit.storage.tensors import to_fp16
from scriptvit.train.phases import adam

BATCH, PLAIN, RATE, SYMBOL_RATE = 8, 1, 3e-4, 2e-2
NUDGES = np.array([*product((-2, -1, 0, 1, 2), (-2, -1, 0, 1, 2), (-0.15, 0, 0.15), (-0.12, 0, 0.12))])
rng = np.random.default_rng(0)


def fuse(generator: Generator, memory: Tensor, texts: list[str]) -> Tensor:
    numbers = torch.tensor([[generator.alphabet.index[symbol] for symbol in text] for text in texts])
    return generator.fusion(generator.content_encoder(numbers), memory[None], memory.new_zeros(1, len(memory)))[0]


def drawn(generator: Generator, fused: Tensor, widths: Tensor) -> Tensor:
    return stretch(generator.draw(fused, widths), widths, int(widths.sum(1).max()) + 1)


@dataclass(frozen=True)
class Target:
    ink: np.ndarray  # (row, col), without the sketch
    widths: Tensor  # (symbol,)
    points: np.ndarray | None = None  # (point, 2): the sketch, as (row, col)
    pen: Hand | None = None

    def nearest(self, tried: np.ndarray) -> np.ndarray:
        """The sketch's ink, nudged to where the student `tried` it. In one fixed place it is learned as a blur."""
        if self.points is None or self.pen is None:
            return np.zeros_like(self.ink)
        rows, cols = self.points.T
        down, right, shear, grow = NUDGES.T[..., None]
        rows, cols = rows + down + grow * (rows - rows.mean()), cols + right + shear * (rows - rows.mean())
        under = map_coordinates(tried - self.ink.clip(0, 1), [rows[:, ::20] - 0.5, cols[:, ::20] - 0.5], order=1)
        best = np.argmax(under.mean(1) - 0.004 * np.count_nonzero(NUDGES, 1))
        return self.pen.draw(np.stack([rows[best], cols[best]], 1), self.ink.shape)


@torch.no_grad()
def target_for(teacher: Generator, memory: Tensor, lean: float, text: str, place: int) -> Target:
    """How `text` should look. Only the symbol at `place` may have a sketch."""
    if (sketch := SKETCHES.get(text[place])) is None or text in ALONE:
        widths = teacher.widths(fused := fuse(teacher, memory, [text]))
        return Target(drawn(teacher, fused, widths)[0].numpy(), widths[0])
    plain = text[:place] + sketch.stand_in + text[place + 1 :]
    fused = fuse(teacher, memory, [plain + sketch.room_for])[:, : len(text)].repeat(2, 1, 1)
    widths = teacher.widths(fused)
    widths[:, place] *= sketch.widen
    fused[1, place] = fuse(teacher, memory, ["n n"])[0, 1]
    whole, without = drawn(teacher, fused, widths).numpy()
    right = float(widths[0, : place + 1].sum())
    left, (rows, cols) = right - float(widths[0, place]), np.nonzero(whole - without > 0.4 * whole.max())
    upright = cols + lean * (rows - 16)
    if (near := (left - 3 < upright) & (upright < right + 3)).sum() < 6:
        return Target(whole, widths[0])
    (top, bottom), (across, up) = np.percentile(rows[near], [3, 97]) + 0.5, sketch.points().T
    middle, span = (left + right + 2 * upright[near].mean()) / 4, 0.72 * (right - left)
    down, pen = bottom + up * (top - bottom), Hand.of(whole.clip(0, 1))
    points = np.stack([down, middle + (across - 0.5) * span - lean * (down - 16)], 1)
    pen = replace(pen, thickness=min(pen.thickness, 0.16 * span + 0.5))
    if place == 0:  # a space never begins a real word, and there it is drawn with a stray mark
        without[:, : int(0.8 * right)] = without.min()
    return Target(whole if sketch.shown else without, widths[0], points, pen)


def some_texts(corpus: Corpus, symbols: tuple[str, ...]) -> tuple[list[str], np.ndarray]:
    """Texts of one length: pieces of real words, or digits, each with one symbol replaced. -> and where."""
    length, texts = int(rng.choice([1, 2, 2, 3, 3, 3, 4, 4, 7])), list[str]()
    places, others = rng.integers(length, size=BATCH), [symbol for symbol in symbols if symbol not in SKETCHES]
    for number, place in enumerate(places):
        words = "".join("".join(text) for text in corpus.texts[rng.integers(len(corpus), size=3 * length + 3)])
        text = (
            [s for s in words if s not in SKETCHES][:length]
            if rng.random() < 0.85
            else [*map(str, rng.integers(10, size=length))]
        )
        if rng.random() < 0.5:  # rare symbols that are written well must be kept so
            text[rng.integers(length)] = rng.choice(
                [symbol for symbol in others if not symbol.isalnum() or symbol > "z"]
            )
        text[place] = rng.choice(others if number < PLAIN else list(SKETCHES))
        texts.append("".join(text))
    return texts, places


def loss_of(student: Generator, teacher: Generator, corpus: Corpus, page: np.ndarray) -> Tensor:
    shown = [corpus.pixels(word)[:, :CANVAS_WIDTH] for word in rng.choice(page, 5)]
    memory, slants = encode_words(teacher, shown).memory, [traits.slant(traits.as_ink(word)) for word in shown]
    lean = np.tan(np.radians(np.average(np.nan_to_num(slants), weights=[word.shape[1] for word in shown])))
    texts, places = some_texts(corpus, teacher.alphabet.symbols)
    targets = [target_for(teacher, memory, lean, *pair) for pair in zip(texts, places)]
    fused, widths = fuse(student, memory, texts), torch.stack([target.widths for target in targets])
    fake = drawn(student, fused, widths)
    ink, sketched = torch.zeros(2, *fake.shape)
    for number, (target, tried) in enumerate(zip(targets, fake.detach().numpy())):
        cols = target.ink.shape[1]
        ink[number, :, :cols] = torch.from_numpy(target.ink)
        sketched[number, :, :cols] = torch.from_numpy(target.nearest(tried[:, :cols]))
    off = fake - torch.where(sketched > 0.01, ink.maximum(sketched), ink)
    # Missing ink counts more, or a small mark whose place is unsure is never drawn.
    missing = (off < 0) * sketched * (150 / (sketched.sum((1, 2), keepdim=True) + 1)).clamp(1.2, 6)
    pixels = (F.smooth_l1_loss(off, 0 * off, reduction="none", beta=0.15) * (1 + missing)).sum()
    return pixels / widths.sum() + 5 * (student.widths(fused) / widths).log().abs().mean()


def main(words_file: str, start_file: str, out: str, steps: str, earlier: str = "") -> None:
    keep_freed_memory()
    corpus, start, count = load_corpus([words_file]), Checkpoint.load(start_file), int(steps)
    begun, pages = Checkpoint.load(earlier or start_file), list(corpus.groups(corpus.pages).values())
    teacher, student, pace = start.generator(), begun.generator(), 1 / 3 if earlier else 1
    student.requires_grad_(True).style_encoder.requires_grad_(False)
    table = student.content_encoder.symbols.weight
    rare = torch.tensor([symbol in SKETCHES for symbol in start.alphabet.symbols])
    others = [weight for weight in student.parameters() if weight.requires_grad and weight is not table]
    optimisers = {RATE: adam(others, RATE, (0.9, 0.99)), SYMBOL_RATE: adam([table], SYMBOL_RATE, (0.9, 0.99))}
    with Reporter(False) as reporter:
        for step in reporter.along(range(count), "Redrawing", 0, 1 / count):
            loss_of(student, teacher, corpus, pages[rng.integers(len(pages))]).backward()
            assert table.grad is not None
            table.grad[~rare] = 0
            for rate, optimiser in optimisers.items():
                optimiser.param_groups[0]["lr"] = pace * rate * min(1, (step + 1) / 50, 1.5 * (1 - step / count))
                optimiser.step()
                optimiser.zero_grad()
    replace(
        start,
        weights=to_fp16(student),
        origin=start.origin | {"redrawn_steps": begun.origin.get("redrawn_steps", 0) + count},
    ).save(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
