"""Train a reader and score it, with its time and memory.

Usage: python -m analyses.readers TRAIN TEST OUT ARCHITECTURE STEPS

TRAIN is lines or a chart. For a chart, the explanations are tested too, on lines composed from the examples that
training kept aside.
"""

import resource
import sys
import time
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

import ssaa
from scriptvit import htr
from scriptvit.command import keep_freed_memory
from scriptvit.htr.compose import Chart
from scriptvit.htr.lines import is_chart
from scriptvit.metrics.intervals import bootstrap, ratio_of_sums

LINES, LENGTH = 25, 12


def strokes_in_boxes(model: Path, chart: Chart) -> str:
    """Of the symbols that are read rightly: is the middle of the top stroke in the symbol's box?"""
    explainer, rng, counts = ssaa.LineExplainer.load(model), np.random.default_rng(1), []
    for _ in range(LINES):
        grey, truth, boxes = chart.compose(rng, LENGTH, 0.3)
        result, inside = explainer.explain(grey), []
        for block in Levenshtein.editops(truth, [symbol.name for symbol in result.symbols]).as_matching_blocks():
            for n in range(block.size):
                top, box = result[block.b + n].strokes.head(1), boxes[block.a + n]
                middle = (top[["top", "left"]].to_numpy() + top[["bottom", "right"]].to_numpy()) / 2
                inside.append(len(top) and ((box[:2] <= middle) & (middle <= box[2:])).all())
        counts.append((sum(inside), len(inside)))
    return f"{bootstrap(ratio_of_sums, *np.array(counts).T):.1%} of {np.sum(counts, 0)[1]} top strokes lie in their box"


def main(data: str, test: str, out: str, architecture: str, steps: str) -> None:
    keep_freed_memory()
    began = time.process_time()
    model = htr.train([data], out, htr.Plan(architecture, steps=int(steps)), device="cpu")
    print(f"Training: {time.process_time() - began:.0f} s of processor time", end=", ")
    print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
    lines = htr.load(model, device="cpu").transcribe(test).lines
    print(*htr.score(test, {line.id: line.names for line in lines}).summary(), sep="\n")
    if is_chart(data):
        print(strokes_in_boxes(model, Chart.read(Path(data), []).split(np.random.default_rng(0))[1]))


if __name__ == "__main__":
    main(*sys.argv[1:])
