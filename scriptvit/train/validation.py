"""Writers kept out of training, and a quick score on them."""

from itertools import groupby

import numpy as np
import torch

from scriptvit.data.corpus import Corpus
from scriptvit.intake import CANVAS_WIDTH
from scriptvit.metrics.reading import error_rate
from scriptvit.model.running import encode_words, write_words
from scriptvit.model.style import on_canvas
from scriptvit.train.critics import Critic
from scriptvit.train.networks import Networks

SHARE, MOST_WRITERS, FEWEST_TO_SPLIT = 0.05, 20, 4
WRITERS_SCORED, WORDS_SCORED = 10, 8


def split_writers(corpus: Corpus, seed: int) -> tuple[Corpus, Corpus | None]:
    """Keep one writer in twenty for validation; none of fewer than four, and none whose symbols only they show."""
    writers = list(corpus.groups(corpus.writers).values())
    wanted = min(MOST_WRITERS, max(1, round(SHARE * len(writers)))) if len(writers) >= FEWEST_TO_SPLIT else 0
    left, kept = corpus.symbol_counts(), np.zeros(len(corpus), bool)
    for number in np.random.default_rng(seed).permutation(len(writers)):
        if not wanted:
            break
        rest = left - corpus.subset(writers[number]).symbol_counts()
        if len(rest) == len(left):
            left, kept[writers[number]], wanted = rest, True, wanted - 1
    return (corpus.subset(~kept), corpus.subset(kept)) if kept.any() else (corpus, None)


@torch.no_grad()
def read_words(recogniser: Critic, words: list[np.ndarray]) -> list[list[int]]:
    """The likeliest symbol numbers for each uint8 word."""
    cols = -(-max(word.shape[1] for word in words) // 64) * 64 + 8
    best = recogniser(on_canvas(words, (len(words[0]), cols)).to(recogniser.head.weight.device))[0].argmax(2)
    return [[label - 1 for label, _ in groupby(path) if label] for path in best.tolist()]


def validation_scores(networks: Networks, corpus: Corpus, writing: bool, rng: np.random.Generator) -> dict[str, float]:
    """The run's own recogniser's CER on real words and, once the generator is `writing`, on the same words by it."""
    generator, recogniser = networks.average, networks.recogniser.frozen()
    index = generator.alphabet.index
    truth, real, fake = [], [], []
    for words in list(corpus.groups(corpus.writers).values())[:WRITERS_SCORED]:
        words = rng.permutation(words)
        if not (scored := [word for word in words[-WORDS_SCORED:] if set(corpus.texts[word]) <= index.keys()]):
            continue
        truth += [[index[symbol] for symbol in corpus.texts[word]] for word in scored]
        real += read_words(recogniser, [corpus.pixels(word) for word in scored])
        if writing:
            style = encode_words(generator, [corpus.pixels(word)[:, :CANVAS_WIDTH] for word in words[:5]])
            fake += read_words(recogniser, write_words(generator, style, corpus.texts[scored].tolist()))
    readings = {"cer_real": real, "cer_generated": fake}
    return {name: round(error_rate(truth, read), 4) for name, read in readings.items() if read}
