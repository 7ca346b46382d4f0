"""Training batches, built on the device from the whole corpus."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from scriptvit.alphabet import Alphabet
from scriptvit.data.corpus import Corpus
from scriptvit.intake import CANVAS_WIDTH, HEIGHT
from scriptvit.model.config import Config
from scriptvit.model.style import inked, take, to_patches
from scriptvit.train.critics import DISTORTIONS
from scriptvit.train.distort import change_pen, random_distortion, reshape
from scriptvit.train.recipe import Recipe

WINDOW, TOKENS = 128, 48  # how much of a reference is shown in training, where blank patches are dropped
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
    widths: Tensor  # (word, symbol), in pixels
    writer: Tensor  # (word,)
    distortion: Tensor  # (word, 4)


@dataclass(frozen=True)
class References:
    """Each word's references, one after another along the first axis."""

    patches: Tensor  # (word * reference, token, pixel)
    places: Tensor  # (word * reference, token)
    keep: Tensor
    symbols: Tensor  # the symbol that each patch lies in
    echo: Tensor  # (word,) whether the word is among its own references


class Batches:
    def __init__(
        self, corpus: Corpus, alphabet: Alphabet, config: Config, recipe: Recipe, device: torch.device
    ) -> None:
        self.config, self.recipe, self.device, self.symbols = config, recipe, device, len(alphabet)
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
        self.texts, self.writers, self.common = put(texts), put(writers), put(texts[present])
        self.shares = put((present / lengths[:, None]).astype(np.float32))  # even, until a recogniser knows better
        self.by_page, self.page_first, self.page_size = put(by_page), put(first), put(end - first)
        self.on_page = put(by_page.argsort() - first)
        self.aligned = False
        weights = _draw_weights(corpus, recipe)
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

    def cut(self, which: Tensor, cols: int, skip: Tensor | int = 0) -> Tensor:
        """`cols` columns of each word from column `skip` on, as ink (word, row, col)."""
        column = skip + torch.arange(cols, device=self.device)
        inside = column < self.widths[which, None]
        columns = self.strip.index_select(0, (self.starts[which, None] + column * inside).flatten())
        return (columns.view(len(which), cols, HEIGHT) * inside[..., None]).transpose(1, 2).contiguous() / 255

    def words(self, chooser: np.random.Generator, size: int, shake: bool = False) -> Words:
        """Real words from the bucket that `chooser` picks. In a staged recipe, long words come in smaller batches."""
        bucket = self.buckets[chooser.choice(len(self.buckets), p=self.chances)]
        if self.recipe.staged:
            size = max(2, min(size, size * USUAL_LENGTH // bucket.length))
        which = bucket.members[
            torch.searchsorted(bucket.cumulative, self.rand(size)).clamp(max=len(bucket.members) - 1)
        ]
        ink, width = self.cut(which, bucket.cols), self.widths[which].float()
        distortion = torch.zeros(size, DISTORTIONS, device=self.device)
        if self.recipe.augment:
            distortion = random_distortion(size, self.device)
            ink, width, _ = reshape(ink, distortion, bucket.cols, True, (self.rand(size) < 0.5) * float(shake))
            ink = change_pen(ink, distortion)
        widths = self.shares[which, : bucket.length] * width[:, None]
        return Words(which, ink, self.texts[which, : bucket.length].long(), widths, self.writers[which], distortion)

    def references(self, words: Words, echo: float) -> References:
        """Other words from each word's page, wide ones first. With chance `echo`, the last is the word itself."""
        count, size, own = self.recipe.references, self.page_size[words.which, None], words.which[:, None]
        others = (self.on_page[own] + 1 + (self.rand(len(own), 2 * count) * (size - 1)).long()) % size
        others = self.by_page[self.page_first[own] + others]
        others = others.gather(1, (self.widths[others] + 160 * self.rand(*others.shape)).topk(count).indices)
        echoed = torch.zeros_like(others, dtype=torch.bool)
        echoed[:, -1] = self.rand(len(own)) < echo
        which = torch.where(echoed, own, others).flatten()
        patch, drop_blank = self.config.patch, self.config.drop_blank
        window = WINDOW if drop_blank else CANVAS_WIDTH
        spare = (self.widths[which].clamp(max=CANVAS_WIDTH) - window).clamp(min=0) // patch
        skip = (self.rand(len(which)) * (spare + 1)).long()[:, None]
        ink, moved = self.cut(which, window + 32, skip * patch), self.rand(len(which), 2).fill_(1)
        if self.recipe.augment:
            distortion = words.distortion.repeat_interleave(count, 0)
            shake = echoed.flatten() * (self.rand(len(which)) < 0.7).float()  # copying must survive a change of size
            ink, _, moved = reshape(ink, distortion, window, False, shake)
            ink = change_pen(ink, distortion)
        ink = F.pad(ink[..., :window], (0, 0, 0, self.config.canvas[0] - HEIGHT))
        patches = to_patches(ink, (patch, patch))
        chosen = torch.arange(patches.shape[1], device=self.device).expand(len(which), -1)
        keep = torch.ones_like(chosen, dtype=torch.bool)
        if drop_blank:
            keep = inked(patches)
            chosen = (keep + 0.5 * patches.mean(2)).topk(TOKENS).indices
            patches, keep = take(patches, chosen), self._thinned(keep.gather(1, chosen), len(own))
        row, col = chosen // (window // patch), chosen % (window // patch)
        centre = (col + 0.5) * patch / moved[:, 1:] + moved[:, :1] + skip * patch
        symbol = torch.searchsorted(self.shares[which].cumsum(1), (centre / self.widths[which, None]).clamp(max=0.999))
        symbols = self.texts[which].gather(1, symbol.clamp(max=self.texts.shape[1] - 1)).long()
        return References(patches, row * self.config.grid[1] + col + skip, keep, symbols, echoed[:, -1])

    def _thinned(self, keep: Tensor, words: int) -> Tensor:
        """Lose patches and whole references at random, so that erased ink is nothing new to the model."""
        keep = keep.view(words, self.recipe.references, -1)
        keep = keep & (self.rand(*keep.shape) >= 0.7 * self.rand(words, 1, 1) * (self.rand(words, 1, 1) < 0.15))
        keep[:, :-1] &= self.rand(words, keep.shape[1] - 1, 1) >= self.rand(words, 1, 1) * (
            self.rand(words, 1, 1) < 0.12
        )
        keep[:, -1, 0] = True
        return keep.flatten(0, 1)

    def misspelt(self, text: Tensor) -> Tensor:
        """Texts that nobody wrote: a third of the symbols are replaced, some of them by rare ones."""
        common = self.common[torch.randint_like(text, len(self.common))].long()
        chance = self.rand(*text.shape)
        return torch.where(
            chance < 0.12, torch.randint_like(text, self.symbols), torch.where(chance < 0.33, common, text)
        )


def _draw_weights(corpus: Corpus, recipe: Recipe) -> np.ndarray:
    """How often each word is drawn. A staged recipe favours rare symbols, and holds common words back."""
    weights = np.ones(len(corpus))
    if recipe.staged:
        counts = corpus.symbol_counts()
        often = 0.01 * counts.total()
        for text, words in corpus.groups(corpus.texts).items():
            weights[words] = np.clip((often / min(counts[s] for s in text)) ** 0.5, 1, 4) / len(words) ** 0.25
    if recipe.source_weights:
        weights *= (np.array(recipe.source_weights) / np.bincount(corpus.sources, weights))[corpus.sources]
    return weights
