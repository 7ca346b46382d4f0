"""A corpus -> levelled hands, whose words are cut into glyphs by the run's own recogniser."""

import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.sparse.linalg import lsqr

from scriptvit.alphabet import SPACE, Alphabet
from scriptvit.data.corpus import Corpus
from scriptvit.devices import mixed_precision
from scriptvit.intake.level import ZOOM, halve, level, measure, poses
from scriptvit.intake.word import HEIGHT, to_height
from scriptvit.model.alignment import symbol_centres
from scriptvit.model.glyphs import GlyphSet
from scriptvit.model.recogniser import Critic
from scriptvit.train.cuts import own_pixels, symbol_edges

TALLEST, WIDEST = 110, 900  # px, levelled; a larger word is a blot, or was misjudged
SHARP = 1.5  # a hand that must be enlarged more than this to be drawn shows its scan's blur, not its pen
FEWEST_ON_A_PAGE = 8  # smaller pages of one writer are taken together


@dataclass(frozen=True, eq=False)
class CutWord:
    ink: np.ndarray  # uint8 (row, col), levelled, at `ZOOM` times the model's scale
    owner: np.ndarray  # uint8 (row, col), at the model's scale: each pixel's place in `glyphs`
    glyphs: np.ndarray
    positions: np.ndarray  # of each glyph's symbol in the word
    middle: float  # the row of `owner` that is half way up the small letters

    def boxes(self, ink: np.ndarray | None = None) -> np.ndarray:
        """(glyph, 4): the row and column of each glyph's centre, and its standard deviations. `ink` is halved."""
        ink = halve(self.ink) if ink is None else ink
        rows, cols = np.nonzero(ink > 20)
        own, weights, count = self.owner[rows, cols], ink[rows, cols].astype(float), len(self.glyphs)
        total = np.bincount(own, weights, count) + 1e-6
        means = [np.bincount(own, weights * axis, count) / total for axis in (rows, cols)]
        squares = [np.bincount(own, weights * axis * axis, count) / total for axis in (rows, cols)]
        sizes = [np.sqrt(np.maximum(0, square - mean**2) + 0.25) for square, mean in zip(squares, means)]
        return np.stack([means[0] + 0.5 - self.middle, means[1] + 0.5, *sizes], 1).astype(np.float32)


@dataclass(frozen=True, eq=False)
class StoredWord:
    """A `CutWord` in a fifth of the memory."""

    pixels: bytes
    shape: tuple[int, ...]  # of the owner
    glyphs: np.ndarray
    positions: np.ndarray
    middle: float
    boxes: np.ndarray

    @classmethod
    def of(cls, word: CutWord) -> "StoredWord":
        pixels = zlib.compress(word.ink.tobytes() + word.owner.tobytes(), 1)
        return cls(pixels, word.owner.shape, word.glyphs, word.positions, word.middle, word.boxes())

    def open(self) -> CutWord:
        pixels, (rows, cols) = np.frombuffer(zlib.decompress(self.pixels), np.uint8), self.shape
        ink, owner = pixels[: -rows * cols].reshape(ZOOM * rows, -1), pixels[-rows * cols :].reshape(rows, cols)
        return CutWord(ink, owner, self.glyphs, self.positions, self.middle)


@dataclass(frozen=True, eq=False)
class Hand:
    """The words of one page."""

    words: list[StoredWord]
    source: int
    sharp: bool


def cut_hands(
    corpus: Corpus,
    alphabet: Alphabet,
    recogniser: Critic,
    go_on: Callable[[], bool],
    known: int = 0,
    seconds: float = 0,
) -> tuple[list[Hand], int, int]:
    """-> the hands, how many texts could not be cut, and how many were not reached within `seconds`, if that is given.

    The recogniser knows the first `known` symbols, or all.
    """
    glyphs, hands, lost = GlyphSet(alphabet), list[Hand](), 0
    space, widths = alphabet.index.get(SPACE if alphabet.named else " ", -1), _usual_widths(corpus, alphabet)
    small = np.bincount(corpus.pages)[corpus.pages] < FEWEST_ON_A_PAGE
    pages = np.where(small, -1 - np.unique(corpus.writers, return_inverse=True)[1], corpus.pages)
    groups, left, deadline = list(corpus.groups(pages).values()), len(corpus), time.monotonic() + (seconds or np.inf)
    for page in (groups[n] for n in np.random.default_rng(0).permutation(len(groups))) if seconds else groups:
        if not go_on() or (hands and time.monotonic() > deadline):
            break
        left -= len(page)
        sources, words = [corpus.source(word) for word in page], list[StoredWord]()
        texts = [[alphabet.index[symbol] for symbol in text] for text in corpus.texts[page]]
        posed = poses([measure(source) for source in sources])
        levelled = [level(source, pose) for source, pose in zip(sources, posed)]
        centres = _centres(recogniser, [ink for ink, _ in levelled], texts, known or len(alphabet))
        for (ink, forward), pose, text, own in zip(levelled, posed, texts, centres):
            cut = list(_cut(ink, (forward[1] @ (0, pose.middle, 1)) / ZOOM, text, own, widths, glyphs, space))
            words, lost = words + [StoredWord.of(word) for word in cut], lost + (not cut)
        if words:
            sharp = ZOOM * np.median([pose.scale for pose in posed]) < SHARP
            hands.append(Hand(words, int(corpus.sources[page[0]]), bool(sharp)))
    return _on_one_line(hands, len(glyphs)), lost, left


def _usual_widths(corpus: Corpus, alphabet: Alphabet) -> np.ndarray:
    """Each symbol's width, about 1, by least squares on how the widths of a page's words differ."""
    lengths = np.array([len(text) for text in corpus.texts])
    widths = np.array([corpus.source_shape(word)[1] for word in range(len(corpus))])
    widths = widths / (np.bincount(corpus.pages, widths) / np.bincount(corpus.pages, lengths).clip(1))[corpus.pages]
    symbols = [alphabet.index[symbol] for text in corpus.texts for symbol in text]
    places = np.repeat(np.arange(len(corpus)), lengths), symbols
    counts = csr_array((np.ones(len(symbols)), places), (len(corpus), len(alphabet)))
    return (1 + lsqr(counts, widths - lengths, damp=3)[0]).clip(0.4, 2.2)


@torch.no_grad()
def _centres(
    recogniser: Critic, inks: Sequence[np.ndarray], texts: Sequence[list[int]], known: int
) -> list[np.ndarray]:
    """Where each symbol is read, as a share of its word's width."""
    device, found = recogniser.head.weight.device, []
    words = [to_height(ink, HEIGHT)[:, :4096] for ink in inks]
    for start in range(0, len(words), 64):  # side by side on one strip, with paper between them
        some = [np.pad(word, ((0, 0), (0, 16 + -word.shape[1] % 4))) for word in words[start : start + 64]]
        strip = np.hstack([*some, np.zeros((HEIGHT, -sum(word.shape[1] for word in some) % 512), np.uint8)])
        with mixed_precision(device):
            logits = recogniser(torch.from_numpy(strip).to(device)[None] / 255).cpu()
        logits[..., 1 + known :] = logits[..., 1 : 1 + known].logsumexp(2, keepdim=True) - 1  # a new symbol is any one
        frames = [word.shape[1] // 4 for word in some]
        own = [part[:-2] for part in logits[0, : sum(frames)].split(frames)]
        found += symbol_centres(own, texts[start : start + 64])
    return [(centres / word.shape[1]).clip(0, 1) for centres, word in zip(found, words)]


def _cut(
    ink: np.ndarray,
    middle: float,
    text: list[int],
    centres: np.ndarray,
    widths: np.ndarray,
    glyphs: GlyphSet,
    space: int,
) -> Iterator[CutWord]:
    """One for each word of the text."""
    ink = np.pad(ink, ((0, len(ink) % ZOOM), (0, ink.shape[1] % ZOOM)))
    small = halve(ink)
    if len(small) > TALLEST or small.shape[1] > WIDEST or set(text) == {space}:
        return
    edges = symbol_edges(small, middle, centres * small.shape[1], widths[text])
    if (owned := own_pixels(small, middle, edges, text, glyphs, space)) is None:
        return
    (owner, found), (spelt, positions) = owned, glyphs.spell(text)
    numbers = np.cumsum(np.array(text) == space)[positions]
    for number in np.unique(numbers[found]):
        own = found & (numbers == number)
        kept = np.where(own[owner], small, 0)
        left, top, wide, high = cv2.boundingRect((kept > 20).view(np.uint8))
        top, left = max(0, top - 1), max(0, left - 1)
        window = owner[top : top + high + 2, left : left + wide + 2]
        fine = ink[ZOOM * top :, ZOOM * left :][: ZOOM * len(window), : ZOOM * window.shape[1]]
        fine = fine * own[window].repeat(ZOOM, 0).repeat(ZOOM, 1)
        renumbered = (own.cumsum() - 1).clip(0).astype(np.uint8)[window]
        yield CutWord(fine, renumbered, spelt[own], positions[own] - positions[own][0], middle - top)


def _on_one_line(hands: list[Hand], glyphs: int) -> list[Hand]:
    """Move each word's middle to where its glyphs say that it is. The ink alone cannot tell for "I" or a comma."""
    words = [word for hand in hands for word in hand.words]
    if not words:
        return hands
    which = np.repeat(np.arange(len(words)), [len(word.glyphs) for word in words])
    glyph, boxes = np.concatenate([word.glyphs for word in words]), np.concatenate([word.boxes for word in words])
    trust, shifts = np.bincount(which)[which] ** 2.0, np.zeros(len(words))
    for _ in range(3):
        rows = boxes[:, 0] - shifts[which]
        usual = np.bincount(glyph, trust * rows, glyphs) / np.bincount(glyph, trust, glyphs).clip(1)
        variance = np.bincount(glyph, (rows - usual[glyph]) ** 2, glyphs) + 100
        steady = ((np.bincount(glyph, minlength=glyphs) + 5) / variance)[glyph] ** 1.5
        shifts = np.bincount(which, steady * (boxes[:, 0] - usual[glyph])) / np.bincount(which, steady)
    moved = iter([replace(word, middle=word.middle + shift) for word, shift in zip(words, shifts)])
    result = [replace(hand, words=[next(moved) for _ in hand.words]) for hand in hands]
    for word, shift in zip(words, shifts):
        word.boxes[:, 0] -= shift
    return result
