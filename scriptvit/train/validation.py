"""Writers kept out of training, and a quick score on them."""

import numpy as np

from scriptvit.checkpoint import Generator
from scriptvit.data.corpus import Corpus
from scriptvit.intake.word import HEIGHT, to_height
from scriptvit.metrics.reading import error_rate
from scriptvit.model.recogniser import Critic, read_words
from scriptvit.model.running import encode_references, write_words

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


def validation_scores(generator: Generator, recogniser: Critic, corpus: Corpus, writing: bool) -> dict[str, float]:
    """The run's own recogniser's CER on real words and, once the generator is `writing`, on the same words by it."""
    index, recogniser, rng = generator.alphabet.index, recogniser.frozen(), np.random.default_rng(0)
    truth, real, fake = [], [], []
    for words in list(corpus.groups(corpus.writers).values())[:WRITERS_SCORED]:
        words = rng.permutation(words)
        if not (scored := [word for word in words[-WORDS_SCORED:] if set(corpus.texts[word]) <= index.keys()]):
            continue
        truth += [[index[symbol] for symbol in corpus.texts[word]] for word in scored]
        real += read_words(recogniser, [corpus.pixels(word) for word in scored])
        if writing:
            style = encode_references(generator, [piece for word in words[:5] for piece in corpus.reference(word)])
            written = write_words(generator, style, corpus.texts[scored].tolist())
            fake += read_words(recogniser, [to_height(word.pixels, HEIGHT) for word in written])
    readings = {"cer_real": real, "cer_generated": fake}
    return {name: error_rate(truth, read) for name, read in readings.items() if read}
