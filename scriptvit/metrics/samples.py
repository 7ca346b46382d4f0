"""The three sets of words that an evaluation compares: real half A, real half B, and generated words."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from scriptvit.alphabet import Symbols
from scriptvit.data.corpus import Corpus
from scriptvit.errors import InputError
from scriptvit.intake.word import HEIGHT, to_height
from scriptvit.model.drawing import cropped_to_ink
from scriptvit.model.protocol import HandwritingModel
from scriptvit.model.running import encode_references, write_words

FEWEST = 8


@dataclass(frozen=True, eq=False)
class Sample:
    words: list[np.ndarray]  # uint8 (row, col), dark on white
    texts: list[Symbols]
    writers: np.ndarray  # of str

    @classmethod
    def of(cls, corpus: Corpus, which: np.ndarray) -> "Sample":
        return cls([corpus.pixels(word) for word in which], corpus.texts[which].tolist(), corpus.writers[which])

    @cached_property
    def by_writer(self) -> dict[str, list[int]]:
        groups: dict[str, list[int]] = {}
        for word, writer in enumerate(self.writers):
            groups.setdefault(writer, []).append(word)
        return groups


def halves(corpus: Corpus, seed: int) -> tuple[np.ndarray, np.ndarray]:
    if len(corpus) < FEWEST:
        raise InputError(f"The data has {len(corpus)} usable words: give at least {FEWEST}, and better thousands.")
    order = np.random.default_rng(seed).permutation(len(corpus))
    return order[: len(order) // 2], order[len(order) // 2 : len(order) // 2 * 2]


def writable(corpus: Corpus, which: np.ndarray, generator: HandwritingModel) -> np.ndarray:
    """Those words whose symbols the generator knows, and whose page has another word to take the style from."""
    known, company = {*generator.alphabet.symbols}, np.bincount(corpus.pages)
    return np.array([w for w in which if known.issuperset(corpus.texts[w]) and company[corpus.pages[w]] > 1], int)


def imitate(
    generator: HandwritingModel,
    corpus: Corpus,
    which: np.ndarray,
    references: int,
    seed: int,
    pages: Iterable[np.ndarray],
    noise: float = 1.0,
) -> Sample:
    """Write each word's text from other words of its page, cropped to its ink and scaled as the real words are."""
    wanted, written = set(which.tolist()), dict[int, np.ndarray]()
    for page in pages:
        reference = cache(corpus.reference)
        for word in wanted.intersection(page.tolist()):
            rng = np.random.default_rng([seed, word])
            others = rng.choice(page, min(len(page), references + 1), replace=False)
            shown = [piece for other in others[others != word][:references] for piece in reference(other)]
            (own,) = write_words(
                generator, encode_references(generator, shown), [corpus.texts[word]], [int(rng.integers(2**31))], noise
            )
            written[word] = to_height(cropped_to_ink(own.pixels), HEIGHT)
    return Sample([written[word] for word in which], corpus.texts[which].tolist(), corpus.writers[which])
