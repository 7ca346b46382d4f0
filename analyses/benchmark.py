"""Time ssaa beside a baseline, in one run, and print the ratios.

Usage: python -m analyses.benchmark BASELINE.py STYLE_FOLDER [STYLE_FOLDER ...]

The baseline module has a class `PaperGenerator` and a function `explain(model, words, text)`. It is handed five
decoded words, while ssaa starts from their files. Both end at the generated word and its strokes, in float32.
"""

import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

import ssaa
from scriptvit.checkpoint import Checkpoint
from scriptvit.command import print_table
from scriptvit.model.config import PAPER
from scriptvit.model.pixel_generator import PixelGenerator
from scriptvit.model.running import encode_ink
from ssaa.case import Case
from ssaa.settings import METHODS

WORDS = "scholar the quick writing letters brown between hand jumping over strokes palace village morning ink pattern"
TEXTS = WORDS.split()


def seconds(jobs: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """The median of each job. They take turns, so that a busy moment costs all alike; the first round warms up."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(values[1:]) for name, values in times.items()}


@torch.no_grad()
def ablation_by_loop(case: Case) -> np.ndarray:
    """What `ablation` computes, written plainly."""
    scores, (high, wide) = np.zeros(case.style.shape, np.float32), case.model.patch
    for image, row, col in np.argwhere(case.inked):
        ink = case.style.ink.clone()
        ink[image, row * high : (row + 1) * high, col * wide : (col + 1) * wide] = 0
        drawn, _ = case.model.decode(*encode_ink(case.model, ink).shared_by(1), [case.symbols])
        scores[image, row, col] = (drawn[0].clamp(0, 1) - case.drawn.clamp(0, 1)).abs().mean()
    return scores


def one_word(explainer: ssaa.Explainer, files: list[Path], method: str = "attention") -> object:
    return explainer.explain(files, "scholar", method=method).strokes


def many_words(explainer: ssaa.Explainer, files: list[Path], texts: list[str]) -> object:
    return deque((result.strokes for result in explainer.explain_many(files, texts)), 1)


def against_baseline(baseline: dict, explainer: ssaa.Explainer, files: list[Path], repeats: int) -> list[str]:
    model, words = baseline["PaperGenerator"]().eval(), [word.pixels for word in explainer.read(files).words][:5]
    texts = ["scholar", *TEXTS * repeats]
    jobs: dict[str, Callable[[], object]] = {
        "baseline": partial(baseline["explain"], model, words, "scholar"),
        "one": partial(one_word, explainer, files),
        "many": partial(many_words, explainer, files, texts),
    }
    took = seconds(jobs, 4)
    further = (took["many"] - took["one"]) / (len(texts) - 1)
    return [
        f"{1000 * took['baseline']:.0f} ms",
        f"{took['baseline'] / took['one']:.1f}x",
        f"{took['baseline'] / further:.1f}x",
    ]


def process(*arguments: object) -> float:
    """Run Python to its end. -> its peak memory in GB."""
    report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    said = subprocess.check_output(
        [sys.executable, "-c", f"{report}; {arguments[0]}", *map(str, arguments[1:])], text=True
    )
    return int(said.partition("VmHWM:")[2].split()[0]) / 1e6


def main(baseline_file: str, *folders: str) -> None:
    print(f"{torch.get_num_threads()} threads on {os.cpu_count()} cores, float32")
    baseline, bundled = runpy.run_path(baseline_file), ssaa.Explainer.load(device="cpu")
    untrained = PixelGenerator(PAPER, bundled.model.alphabet)
    paper = ssaa.Explainer(Checkpoint(untrained.config, untrained.alphabet, untrained.state_dict(), {}, "").generator())
    styles = {Path(folder).name: [Path(folder, name) for name in bundled.read(folder).chosen] for folder in folders}
    rows = [["bundled", name, *against_baseline(baseline, bundled, files, 4)] for name, files in styles.items()]
    name, files = next(iter(styles.items()))
    rows.append(["paper", name, *against_baseline(baseline, paper, files, 1)])
    print_table([["model", "style", "baseline", "new style", "further word"], *rows])

    slow = {"integrated-gradients", "ablation"}
    took = seconds({method: partial(one_word, bundled, files, method) for method in METHODS if method not in slow}, 9)
    jobs: dict[str, Callable[[], object]] = {
        method: partial(one_word, bundled, files, method) for method in sorted(slow)
    }
    took |= seconds(
        jobs | {"ablation by a plain loop": partial(ablation_by_loop, bundled.explain(files, "scholar").live())}, 1
    )
    took |= seconds({"attention and its evidence": lambda: bundled.explain(files, "scholar").evidence}, 3)
    print_table([["method", "times attention's cost"], *([m, f"{t / took['attention']:.1f}"] for m, t in took.items())])

    with tempfile.TemporaryDirectory() as out:
        command = partial(process, "from ssaa.cli import main; main()")
        explain = partial(command, "explain", "--style", folders[0], "--text", "scholar", "--out", out)
        took = seconds(
            {"import": partial(process, "import torch"), "explain": explain, "help": partial(command, "--help")},
            2,
        )
        print(f"ssaa explain: {took['explain'] / took['import']:.2f}x `import torch`, {explain():.2f} GB")
    print(f"ssaa --help: {took['help']:.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
