"""How legible written lines are to TrOCR, and how like their writers, at the neater setting of `write`.

Usage: python -m analyses.legibility WORDS.parquet [WRITERS]

Each writer writes a run of seven words from their own page, in the hand of the page's other words.
"""

import sys

import numpy as np
from rapidfuzz.distance import Levenshtein

import scriptvit
from scriptvit.data.corpus import load_corpus
from scriptvit.layout.page import NEAT
from scriptvit.metrics.backbones import Backbones
from scriptvit.metrics.intervals import bootstrap, ratio_of_sums
from scriptvit.metrics.samples import Sample, halves, imitate, writable
from scriptvit.metrics.scores import found_share
from scriptvit.progress import Reporter

RUN = 7


def main(parquet: str, count: str = "20") -> None:
    corpus, scribe, read, rows = load_corpus([parquet]), scriptvit.load(), Backbones().for_cer(), []
    for words in list(corpus.groups(corpus.writers).values())[: int(count)]:
        text = " ".join("".join(symbols) for symbols in corpus.texts[words[:RUN]])
        style = scriptvit.read_style([corpus.source(word) for word in words[RUN:]], 5, kind="word")
        line = np.asarray(scribe.write(style, text, size="1000x40", variation=1))
        inked = np.argwhere(line < 255)
        (top, left), (bottom, right) = inked.min(0), inked.max(0) + 1
        guess = "".join(read([line[top:bottom, left:right]], "", Reporter(True)))
        truth, guess = ("".join(filter(str.isalnum, said)) for said in (text, guess))
        rows.append([Levenshtein.distance(truth, guess), len(truth)])
    print(f"CER in lines: {bootstrap(ratio_of_sums, *np.array(rows).T):.3f}")
    a, b = halves(corpus, 0)
    pages = corpus.groups(corpus.pages).values()
    fake = imitate(scribe.generator, corpus, writable(corpus, a, scribe.generator), 5, 0, pages, NEAT)
    gallery = Sample.of(corpus, b)
    writers = sorted(fake.by_writer.keys() & gallery.by_writer.keys())
    print(f"Writer retrieval from five references: {found_share(fake, gallery, writers):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
