"""The three sets of words that an evaluation compares: real half A, real half B, and generated words."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from scriptvit.alphabet import Symbols
from scriptvit.data.corpus import Corpus
from scriptvit.errors import InputError
from scriptvit.intake import Word
from scriptvit.intake.sources import REFERENCES
from scriptvit.model.generator import Generator
from scriptvit.model.running import encode_words
from scriptvit.model.stretch import finish
from scriptvit.model.style import as_bias

AT_ONCE, FEWEST = 8, 8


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


def writable(corpus: Corpus, which: np.ndarray, generator: Generator) -> np.ndarray:
    """Those words whose symbols the generator knows, and whose page has another word to take the style from."""
    known, company = {*generator.alphabet.symbols}, np.bincount(corpus.pages)
    return np.array([w for w in which if known.issuperset(corpus.texts[w]) and company[corpus.pages[w]] > 1], int)


@torch.no_grad()
def imitate(generator: Generator, corpus: Corpus, which: np.ndarray, seed: int, pages: Iterable[np.ndarray]) -> Sample:
    """Write each word's text from five other words of its page. Each word of a page is encoded once."""
    wanted, written = set(which.tolist()), dict[int, np.ndarray]()
    for page in pages:
        by_length: dict[int, list[tuple[int, np.ndarray]]] = {}
        for word in wanted.intersection(page.tolist()):
            others = np.random.default_rng([seed, word]).choice(page, min(len(page), REFERENCES + 1), replace=False)
            by_length.setdefault(len(corpus.texts[word]), []).append((word, others[others != word][:REFERENCES]))
        memories: dict[int, torch.Tensor] = {}
        for jobs in by_length.values():
            for start in range(0, len(jobs), AT_ONCE):
                words, references = zip(*jobs[start : start + AT_ONCE])
                if len(memories) > 2000:
                    memories.clear()
                for word in set(np.concatenate(references).tolist()) - memories.keys():
                    pixels = corpus.pixels(word)
                    pieces = Word("", pixels, pixels).split(generator.canvas[1])
                    memories[word] = encode_words(generator, [piece.pixels for piece in pieces]).memory
                own = [torch.cat([memories[word] for word in chosen]) for chosen in references]
                memory = torch.nn.utils.rnn.pad_sequence(own, batch_first=True)
                keep = torch.tensor(
                    [[token < len(m) for token in range(memory.shape[1])] for m in own], device=memory.device
                )
                written |= zip(
                    words, finish(*generator.decode(memory, as_bias(keep), corpus.texts[list(words)].tolist()))
                )
    return Sample([written[word] for word in which], corpus.texts[which].tolist(), corpus.writers[which])
