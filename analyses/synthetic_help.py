"""Does synthetic data help a recogniser that has 2,000 real words?

Usage: python -m analyses.synthetic_help TRAIN.parquet VAL.parquet TEST.parquet WORD_LIST [STEPS]

The synthetic words are 300 texts from the list in each hand of the 2,000 real words. Both readers have the same steps.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from scriptvit import htr
from scriptvit.command import keep_freed_memory
from scriptvit.metrics.intervals import bootstrap, ratio_of_sums
from scriptvit.synthetic.run import synthesize

REAL, WRITERS, GROUPS, TEXTS = 2000, 40, 10, 300


def main(train: str, val: str, test: str, word_list: str, steps: str = "1200") -> None:
    keep_freed_memory()
    rng, words = np.random.default_rng(0), pd.read_parquet(train)
    large = words.writer.value_counts().loc[lambda counts: counts >= REAL // WRITERS].index.sort_values()
    real = words[words.writer.isin(rng.choice(large, WRITERS, replace=False))].groupby("writer").head(REAL // WRITERS)
    texts = [
        word
        for word in Path(word_list).read_text("utf-8").split()
        if word.isascii() and word.isalpha() and len(word) < 10
    ]
    with tempfile.TemporaryDirectory() as folder:
        root, parts = Path(folder), []
        real.to_parquet(root / "real.parquet")
        pd.read_parquet(val).sample(200, random_state=0).to_parquet(root / "val.parquet")
        for number, hands in enumerate(np.array_split(real.writer.unique(), GROUPS)):  # each group has its own texts
            real[real.writer.isin(hands)].to_parquet(root / "hands.parquet")
            synthesize(root / "hands.parquet", rng.choice(texts, TEXTS).tolist(), root / str(number), "parquet")
            parts.append(pd.read_parquet(root / f"{number}/words.parquet"))
        pd.concat(parts).to_parquet(root / "synthetic.parquet")
        edits = []
        for names in ["real"], ["real", "synthetic"]:
            data, plan = [root / f"{name}.parquet" for name in names], htr.Plan("crnn", steps=int(steps))
            model = htr.train(data, root / "+".join(names), plan, val=[root / "val.parquet"])
            score = htr.score(test, {line.id: line.names for line in htr.load(model).transcribe(test).lines})
            print(f"{' and '.join(names)}: {score.summary()[0]}", flush=True)
            edits.append(np.array(list(score.lines.values())).T)
    print(f"Difference: {bootstrap(ratio_of_sums, edits[1][0] - edits[0][0], edits[0][1]):+.2%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
