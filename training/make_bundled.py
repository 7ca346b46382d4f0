"""Make the bundled model from nothing. Run it again to go on after a stop.

Usage: python training/make_bundled.py RUN_FOLDER --iam TRAIN --dhsd WORDS --val VAL [--out CHECKPOINT]

Each of the data is anything that `scriptvit train --data` reads, such as IAM as downloaded or a table. IAM must be at
the scans' own resolution, and hold the training writers only. Without --val, one writer in twenty validates.
"""

import argparse
import os
import shutil
import string
from dataclasses import replace
from pathlib import Path

from scriptvit.command import keep_freed_memory
from scriptvit.train.recipe import PHASES, Recipe
from scriptvit.train.run import train
from scriptvit.weights import CHECKPOINT

LATIN = "".join(chr(point) for point in range(0xC0, 0x180) if chr(point).isalpha())  # Latin-1 and Latin Extended-A
SYMBOLS = string.ascii_letters + string.digits + string.punctuation + LATIN + "șțȘȚ¡¿£€"
# Each stage is a run of its own, which starts from the one before. The numbers are each phase's steps.
STAGES = {
    "letters": {"recogniser": 2200, "letters": 6500},
    "hands": {"encoder": 2200, "writer": 3672, "pen": 500},
    "mending": {"mending": 700},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--iam", type=Path, required=True)
    parser.add_argument("--dhsd", type=Path)
    parser.add_argument("--val", type=Path)
    parser.add_argument("--out", type=Path, default=CHECKPOINT)
    given = parser.parse_args()
    data, val = [path for path in (given.iam, given.dhsd) if path], [given.val] if given.val else []
    paragraphs = CHECKPOINT.with_name("TERMS.txt").read_text("utf-8").split("\n\n")[:2]  # those on the generator
    terms, model = " ".join(" ".join(paragraphs).split()), None
    keep_freed_memory()
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "16384")  # a kernel for each shape of batch
    for seed, (name, steps) in enumerate(STAGES.items()):
        shares: dict = {f"{phase}_share": steps.get(phase, 0) for phase in PHASES}
        recipe = replace(Recipe.load("small"), minutes=0, steps=sum(steps.values()), extra_symbols=SYMBOLS, **shares)
        if not any((given.folder / later).exists() for later in list(STAGES)[seed + 1 :]):
            train(data, given.folder / name, recipe, val=val, init=model, seed=seed, terms=None if model else terms)
        model = given.folder / name / "model.pt"
    shutil.copyfile(given.folder / name / "model.pt", given.out)


if __name__ == "__main__":
    main()
