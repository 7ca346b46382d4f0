"""Time `ssaa report` for 1,000 and 10,000 explanations, start to finish, beside a baseline.

Usage: python -m analyses.benchmark_report BASELINE.py STYLES WORD_LIST [OUT]

The baseline is as `analyses.benchmark` takes it. The words are a seeded draw from WORD_LIST, one a line.
"""

import random
import runpy
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import ssaa
from analyses.benchmark import process, seconds
from scriptvit.command import print_table


def main(baseline_file: str, styles: str, word_list: str, out: str | None = None) -> None:
    baseline, writers = runpy.run_path(baseline_file), len(ssaa.Writers(styles).names)
    words = ssaa.Explainer.load(device="cpu").explain(None, "a").words
    one = seconds({"": partial(baseline["explain"], baseline["PaperGenerator"]().eval(), words, "scholar")}, 5)[""]
    pool = [word for word in Path(word_list).read_text("utf-8").split() if word.isascii() and word.isalpha()]
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for size in (1000, 10000):
            texts, folder = Path(scratch, "texts.txt"), Path(out or scratch, str(size))
            texts.write_text("\n".join(random.Random(size).sample(pool, -(-size // writers))))
            start = time.perf_counter()
            memory = process(
                "from ssaa.cli import main; main()", "report", "--styles", styles, "--texts", texts, "--out", folder
            )
            took, done = time.perf_counter() - start, ssaa.Report.load(folder).about["explanations"]
            html = (folder / "report.html").stat().st_size / 1e6
            rows.append(
                [f"{done:,}", f"{took:.0f} s", f"{one * done / took:.1f}x", f"{memory:.2f} GB", f"{html:.1f} MB"]
            )
    print_table(
        [["explanations", "time", f"against the baseline ({1000 * one:.0f} ms)", "memory", "report.html"], *rows]
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
