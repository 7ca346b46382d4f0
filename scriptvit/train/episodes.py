"""Episodes for the style encoder and the flow: some words of one hand as references, and others to write."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from scriptvit.model.flow import VECTOR
from scriptvit.model.glyphs import Spelling
from scriptvit.model.levelled_style import LevelledStyleEncoder
from scriptvit.train.examples import Example, put
from scriptvit.train.letters import Glyphs
from scriptvit.train.networks import FlowNetworks

TOKENS, GLYPHS = 128, 64  # in a row of references, which is about four words, and in a row to write


@dataclass(frozen=True, eq=False)
class Encoded:
    """One word, as a reference and as something to write."""

    example: Example
    vectors: np.ndarray  # (glyph, VECTOR)
    ink: Tensor  # uint8 (row, col)
    places: np.ndarray  # (token, 2)
    under: np.ndarray  # (token,) the glyph that each lies in, as a place in `vectors`


def encode(examples: Sequence[Example], networks: FlowNetworks) -> list[Encoded]:
    glyphs, device = Glyphs.of(examples, networks.generator), networks.generator.device
    vectors = glyphs.with_codes(glyphs.encode(networks.glyph_encoder)[0]).cpu().numpy()
    shown = (example.reference() for example in examples)
    return [
        Encoded(
            example, own[: len(example.word.glyphs)], torch.from_numpy(ink).to(device), places[:TOKENS], under[:TOKENS]
        )
        for example, own, (ink, places, under) in zip(examples, vectors, shown)
    ]


def token_features(encoder: LevelledStyleEncoder, words: Sequence[Encoded]) -> list[Tensor]:
    """(token, feature) for each word."""
    grids = encoder.patch_features([word.ink / 255 for word in words])
    starts = np.cumsum([0, *(grid.shape[1] for grid in grids)])
    rows, cols = put([np.add(word.places, (0, start)) for word, start in zip(words, starts)], grids[0].device).T
    return list(torch.cat(grids, 1)[rows, cols].split([len(word.places) for word in words]))


def fill_rows(sizes: Sequence[int], rows: int, room: int) -> list[list[int]]:
    """Positions in `sizes` for each row: every item, in order, goes to the first row with room for it, if any."""
    filled, left = [list[int]() for _ in range(rows)], [room] * rows
    for number, size in enumerate(sizes):
        if (row := next((row for row in range(rows) if left[row] >= size), None)) is not None:
            filled[row].append(number)
            left[row] -= size
    return filled


@dataclass(frozen=True)
class Shown:
    """Rows of references. Each tensor is (row, token, ...)."""

    rows: Sequence[Sequence[Encoded]]
    places: Tensor
    word: Tensor  # -1 for padding
    glyph: Tensor
    vector: Tensor

    @classmethod
    def of(cls, rows: Sequence[Sequence[Encoded]], device: torch.device) -> "Shown":
        numbers, vector = np.zeros((len(rows), TOKENS, 4), np.int64), np.zeros((len(rows), TOKENS, VECTOR), np.float32)
        numbers[..., 2] = -1
        for slot, vectors, row in zip(numbers, vector, rows):
            start = 0
            for number, word in enumerate(row):
                own, start = np.s_[start : start + len(word.under)], start + len(word.under)
                slot[own, :2], slot[own, 2], slot[own, 3] = word.places, number, word.example.word.glyphs[word.under]
                vectors[own] = word.vectors[word.under]
        table = torch.from_numpy(numbers).to(device)
        return cls(rows, table[..., :2], table[..., 2], table[..., 3], torch.from_numpy(vector).to(device))

    @property
    def words(self) -> list[Encoded]:
        return [word for row in self.rows for word in row]

    def lay_out(self, features: Sequence[Tensor]) -> Tensor:
        """Each word's (token, feature) -> (row, token, feature)."""
        joined = torch.cat(list(features))
        return joined.new_zeros(*self.word.shape, joined.shape[1]).index_put_((self.word >= 0,), joined)


@dataclass(frozen=True)
class Episodes:
    """Each episode has as many rows of references as of words to write, one after another."""

    count: int
    shown: Shown
    features: Tensor
    spelling: Spelling
    vector: Tensor  # (row, glyph, VECTOR)
    pen: Tensor  # (row, PEN)
    sharp: Tensor  # (row,)


def make_episodes(
    hands: Sequence[tuple[Sequence[Encoded], Sequence[Encoded]]], rows: int, features: dict[Encoded, Tensor]
) -> Episodes:
    """For each episode, words to show and words to write, in order of preference. None is both, if that can be."""
    shown, asked, examples = list[list[Encoded]](), list[list[Encoded]](), list[Example]()
    for offered, wanted in hands:
        own = [[offered[n] for n in row] for row in fill_rows([len(word.under) for word in offered], rows, TOKENS)]
        rest = [word for word in wanted if not any(word in row for row in own)] or wanted
        asked += [[rest[n] for n in row] for row in fill_rows([len(word.vectors) for word in rest], rows, GLYPHS)]
        shown, examples = shown + own, examples + [offered[0].example] * rows
    device = shown[0][0].ink.device
    spelling = Spelling.of(
        [[(w.example.word.glyphs, w.example.word.positions) for w in row] for row in asked], device, GLYPHS
    )
    vector = torch.zeros(len(asked), GLYPHS, VECTOR, device=device)
    vector[spelling.word >= 0] = put([word.vectors for row in asked for word in row], device)
    packed = Shown.of(shown, device)
    pen, sharp = put([e.pen[None] for e in examples], device), torch.tensor([e.sharp for e in examples], device=device)
    return Episodes(
        len(hands), packed, packed.lay_out([features[word] for word in packed.words]), spelling, vector, pen, sharp
    )
