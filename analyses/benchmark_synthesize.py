"""Time the whole `scriptvit synthesize` command beside the baseline, on a small job and a large one.

Usage: python -m analyses.benchmark_synthesize BASELINE.py STYLES WORD_LIST [WORDS]
"""

import runpy
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import scriptvit
from analyses.benchmark import process, seconds
from scriptvit.data.writers import Writers


def main(baseline_file: str, styles: str, word_list: str, total: str = "100000") -> None:
    baseline, writers = runpy.run_path(baseline_file), len(Writers(styles).names)
    shown = [word.pixels for word in scriptvit.read_style(None).words][:5]
    job = partial(baseline["explain"], baseline["PaperGenerator"]().eval(), shown, "scholar")
    usual = seconds({"baseline": job}, 7)["baseline"]
    print(f"Baseline: {1000 * usual:.0f} ms a word")
    words = [word for word in Path(word_list).read_text("utf-8").split() if word.isascii() and len(word) <= 8]
    for count in int(total) // 10, int(total):
        with tempfile.TemporaryDirectory() as folder:
            texts = np.random.default_rng(0).choice(words, count // writers, replace=False)
            Path(folder, "texts.txt").write_text("\n".join(texts))
            options = "--styles", styles, "--texts", f"{folder}/texts.txt", "--out", f"{folder}/out"
            began = time.perf_counter()
            memory = process("from scriptvit.cli import main; main()", "synthesize", *options)
            rate = len(texts) * writers / (time.perf_counter() - began)
        print(f"{count:,} words of {np.char.str_len(texts).mean():.1f} symbols: {rate:.0f} a second", end=", ")
        print(f"{rate * usual:.0f}x, {memory:.2f} GB", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
