"""A specimen sheet: each writer's references, and a text in that hand.

Usage: python -m analyses.specimens WORDS OUT.png [TEXT] [CHECKPOINT.pt]
"""

import sys
from pathlib import Path

from scriptvit.checkpoint import Checkpoint
from scriptvit.data.corpus import load_corpus
from scriptvit.storage.files import save_generated
from scriptvit.train.specimen import specimen_sheet


def main(words: str, out: str, text: str = "Straße café señor me@x.org 50% $3", checkpoint: str | None = None) -> None:
    generator = Checkpoint.load(checkpoint).generator()
    save_generated(specimen_sheet(generator, load_corpus([words]), generator.alphabet.words(text)), Path(out))


if __name__ == "__main__":
    main(*sys.argv[1:])
