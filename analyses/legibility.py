"""Whether TrOCR reads generated lines as well as their words one by one.

Usage: python -m analyses.legibility WORDS.parquet [WRITERS]

Each writer writes a run of seven words from their own page, in the hand of the page's other words.
"""

import sys

import numpy as np
from rapidfuzz.distance import Levenshtein

import scriptvit
from scriptvit.data.corpus import load_corpus
from scriptvit.metrics.backbones import Backbones
from scriptvit.metrics.intervals import bootstrap, ratio_of_sums
from scriptvit.progress import Reporter

RUN = 7


def main(parquet: str, count: str = "20") -> None:
    corpus, scribe, read, rows = load_corpus([parquet]), scriptvit.load(), Backbones().for_cer(), []
    for words in list(corpus.groups(corpus.writers).values())[: int(count)]:
        text = " ".join("".join(symbols) for symbols in corpus.texts[words[:RUN]])
        style = scriptvit.read_style([corpus.pixels(word) for word in words[RUN:]], 5, kind="word")
        line = np.asarray(scribe.write(style, text, size="1000x40", variation=1))
        inked = np.argwhere(line < 255)
        (top, left), (bottom, right) = inked.min(0), inked.max(0) + 1
        readings = (
            "".join(read(images, "", Reporter(True)))
            for images in ([line[top:bottom, left:right]], scribe.words(style, text))
        )
        truth, *guesses = ("".join(filter(str.isalnum, said)) for said in (text, *readings))
        rows.append([*(Levenshtein.distance(truth, guess) for guess in guesses), len(truth)])
    in_lines, alone, lengths = np.array(rows).T
    for name, edits in ("In lines", in_lines), ("One by one", alone), ("Difference", in_lines - alone):
        print(f"{name}: CER {bootstrap(ratio_of_sums, edits, lengths):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
