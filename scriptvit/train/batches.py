"""Batches of words 32 px high, built on the device from the whole corpus: for the recogniser, and for `paper`."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from scriptvit.alphabet import Alphabet
from scriptvit.data.corpus import Corpus
from scriptvit.intake import CANVAS_WIDTH, HEIGHT
from scriptvit.model.config import PixelConfig
from scriptvit.model.style import inked, kept_first, take, to_patches
from scriptvit.train.distort import DISTORTIONS, change_pen, random_distortion, reshape
from scriptvit.train.recipe import Recipe

USUAL_LENGTH = 8


@dataclass(frozen=True)
class Bucket:
    """Words of one length and about one width: a batch from it needs no padded symbol and little padded paper."""

    length: int
    cols: int
    members: Tensor
    cumulative: Tensor


@dataclass(frozen=True)
class Words:
    which: Tensor  # (word,) places in the corpus
    ink: Tensor  # (word, row, col), at natural width
    text: Tensor  # (word, symbol)
    width: Tensor  # (word,) in pixels
    writer: Tensor  # (word,)
    distortion: Tensor  # (word, 4)


@dataclass(frozen=True)
class References:
    """Each word's references, one after another along the first axis."""

    patches: Tensor  # (word * reference, token, pixel)
    places: Tensor  # (word * reference, token)
    keep: Tensor


class Batches:
    def __init__(
        self, corpus: Corpus, alphabet: Alphabet, recipe: Recipe, device: torch.device, balanced: bool
    ) -> None:
        """If `balanced`, rare symbols are drawn more often, common words less, and long words in smaller batches."""
        self.recipe, self.device, self.balanced = recipe, device, balanced
        self.writer_names, writers = np.unique(corpus.writers, return_inverse=True)
        lengths = np.array([len(text) for text in corpus.texts])
        texts = np.zeros((len(corpus), lengths.max()), np.int32)
        present = np.arange(lengths.max()) < lengths[:, None]
        texts[present] = [alphabet.index[symbol] for text in corpus.texts for symbol in text]
        by_page = corpus.pages.argsort(kind="stable")
        first, end = (np.searchsorted(corpus.pages[by_page], corpus.pages, side) for side in ("left", "right"))

        def put(values: np.ndarray) -> Tensor:
            return torch.from_numpy(values).to(device)

        self.strip, self.starts, self.widths = put(corpus.strip), put(corpus.starts), put(corpus.widths)
        self.texts, self.writers = put(texts), put(writers)
        self.by_page, self.page_first, self.page_size = put(by_page), put(first), put(end - first)
        self.on_page = put(by_page.argsort() - first)
        weights = _draw_weights(corpus, recipe, balanced)
        steps = np.where(corpus.widths > 192, 64, 32)
        cols = -(-corpus.widths // steps) * steps + 8
        groups = corpus.groups(lengths * 10000 + cols)
        self.buckets = [
            Bucket(
                key // 10000,
                key % 10000,
                put(words),
                put((weights[words].cumsum() / weights[words].sum()).astype("f4")),
            )
            for key, words in groups.items()
        ]
        self.chances = np.array([weights[words].sum() for words in groups.values()]) / weights.sum()

    def rand(self, *shape: int) -> Tensor:
        return torch.rand(shape, device=self.device)

    def cut(self, which: Tensor, cols: int) -> Tensor:
        """`cols` columns of each word, as ink (word, row, col)."""
        column = torch.arange(cols, device=self.device)
        inside = column < self.widths[which, None]
        columns = self.strip.index_select(0, (self.starts[which, None] + column * inside).flatten())
        return (columns.view(len(which), cols, HEIGHT) * inside[..., None]).transpose(1, 2).contiguous() / 255

    def words(self, chooser: np.random.Generator, size: int, shake: bool = False) -> Words:
        """Real words from the bucket that `chooser` picks."""
        bucket = self.buckets[chooser.choice(len(self.buckets), p=self.chances)]
        if self.balanced:
            size = max(2, min(size, size * USUAL_LENGTH // bucket.length))
        which = bucket.members[
            torch.searchsorted(bucket.cumulative, self.rand(size)).clamp(max=len(bucket.members) - 1)
        ]
        ink, width = self.cut(which, bucket.cols), self.widths[which].float()
        distortion = torch.zeros(size, DISTORTIONS, device=self.device)
        if self.recipe.augment:
            distortion = random_distortion(size, self.device)
            ink, width = reshape(ink, distortion, bucket.cols, True, (self.rand(size) < 0.5) * float(shake))
            ink = change_pen(ink, distortion)
        return Words(which, ink, self.texts[which, : bucket.length].long(), width, self.writers[which], distortion)

    def references(self, words: Words, config: PixelConfig) -> References:
        """Other words from each word's page, wide ones first."""
        count, size, own = self.recipe.references, self.page_size[words.which, None], words.which[:, None]
        others = (self.on_page[own] + 1 + (self.rand(len(own), 2 * count) * (size - 1)).long()) % size
        others = self.by_page[self.page_first[own] + others]
        which = others.gather(1, (self.widths[others] + 160 * self.rand(*others.shape)).topk(count).indices).flatten()
        ink = self.cut(which, CANVAS_WIDTH + 32)
        if self.recipe.augment:
            distortion = words.distortion.repeat_interleave(count, 0)
            ink = change_pen(reshape(ink, distortion, CANVAS_WIDTH, False, 0 * distortion[:, 0])[0], distortion)
        patches = to_patches(F.pad(ink[..., :CANVAS_WIDTH], (0, 0, 0, config.canvas[0] - HEIGHT)), (config.patch,) * 2)
        keep = inked(patches) if config.drop_blank else torch.ones_like(patches[..., 0], dtype=torch.bool)
        places = kept_first(keep)
        return References(take(patches, places), places, keep.gather(1, places))


def _draw_weights(corpus: Corpus, recipe: Recipe, balanced: bool) -> np.ndarray:
    weights = np.ones(len(corpus))
    if balanced:
        counts = corpus.symbol_counts()
        often = 0.01 * counts.total()
        for text, words in corpus.groups(corpus.texts).items():
            weights[words] = np.clip((often / min(counts[s] for s in text)) ** 0.5, 1, 4) / len(words) ** 0.25
    if recipe.source_weights:
        weights *= (np.array(recipe.source_weights) / np.bincount(corpus.sources, weights))[corpus.sources]
    return weights
