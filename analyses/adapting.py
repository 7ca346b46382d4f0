"""What `scriptvit adapt` gains on words that it never saw.

Usage: python -m analyses.adapting WORDS.parquet [WRITERS] [READER]

Each writer's words are split: 36 to adapt on, and the others to compare with. Both models write the others' texts from
the same five references. READER is TrOCR's name, or `bundled`.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import scriptvit
from scriptvit.data.corpus import load_corpus
from scriptvit.metrics import scores
from scriptvit.metrics.backbones import TROCR, Backbones
from scriptvit.metrics.intervals import bootstrap, ratio_of_sums
from scriptvit.metrics.retrieval import embed, retrieval
from scriptvit.metrics.samples import Sample
from scriptvit.progress import Reporter
from scriptvit.train.adapt import adapt

GIVEN, FEWEST_OTHERS, READ = 36, 24, 20


def main(parquet: str, count: str = "10", reader: str = TROCR) -> None:
    corpus, rng = load_corpus([parquet]), np.random.default_rng(0)
    rows = pd.read_parquet(parquet)
    assert len(rows) == len(corpus), corpus.skipped
    groups = sorted((rng.permutation(words) for words in corpus.groups(corpus.writers).values()), key=lambda w: -len(w))
    groups = [words for words in groups if len(words) >= GIVEN + FEWEST_OTHERS]
    gallery = [np.stack([embed(corpus.pixels(word)) for word in words[GIVEN:]]) for words in groups]
    read = Backbones(reader=reader).for_cer()
    queries: dict[str, list] = {"before": [], "after": []}
    edits: dict[str, list] = {"before": [], "after": []}
    for words in groups[: int(count)]:
        given, others = rows.iloc[words[:GIVEN]], words[GIVEN:]
        texts, began = corpus.texts[others].tolist(), time.process_time()
        with tempfile.TemporaryDirectory() as folder:
            given.to_parquet(data := Path(folder, "given.parquet"))
            style = scriptvit.read_style(given.image.tolist(), 5, kind="word")
            outcome = adapt([data], Path(folder, "mine.pt"))
            print(f"{time.process_time() - began:.0f} s of processor time. {outcome}", flush=True)
            for name, checkpoint in ("before", None), ("after", outcome.path):
                written = scriptvit.load(checkpoint).words(style, " ".join("".join(t).replace(" ", "") for t in texts))
                queries[name].append(np.stack([embed(word) for word in written]))
                most = None if reader == "bundled" else READ
                some = Sample(written[:most], texts[:most], corpus.writers[others[:most]])
                edits[name].append(scores.edits(some, lambda w: read(w, "", Reporter(True))))
    measures = {}
    for name, embedded in queries.items():
        distances = np.array([np.linalg.norm(own.mean(0) - real.mean(0)) for own, real in zip(embedded, gallery)])
        measures[name] = distances, retrieval(embedded, gallery), np.hstack(edits[name])
        print(f"{name}: distance {distances.mean():.4f}, retrieval {measures[name][1].mean():.2f}", end=", ")
        print(f"CER {ratio_of_sums(*measures[name][2]):.3f}")
    (near, found, (wrong, length)), (nearer, found_after, (wrong_after, _)) = measures.values()
    print(f"Distance: {bootstrap(np.mean, nearer / near - 1):+.1%}, nearer for {(nearer < near).sum()} of {len(near)}")
    print(f"Retrieval among {len(gallery)} writers: {bootstrap(np.mean, found_after - found):+.2f}")
    print(f"CER on {len(length)} words: {bootstrap(ratio_of_sums, wrong_after - wrong, length):+.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
