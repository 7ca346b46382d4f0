"""How many words are found whole on photographed pages, and how quickly.

Usage: python -m analyses.pages IAM.parquet [PAGES] [PHOTO ...]

The parquet file has each word's `page` and its box there (`x`, `y`, `w`, `h`). Each page is made twice: with its words
set in lines, and with each word where its writer put it.
"""

import io
import sys
from functools import partial

import numpy as np
import pandas as pd
from PIL import Image

from analyses.benchmark import seconds
from analyses.photographed import SHEET, found_whole, photograph, set_page
from scriptvit.intake import find_words, read_style
from scriptvit.intake.decode import decode
from scriptvit.intake.word import rescale
from scriptvit.metrics.intervals import bootstrap, ratio_of_sums
from scriptvit.metrics.traits import as_ink, body_rows

SHRINK, PITCH, MARGIN = 0.6, 100, 110


def in_lines(words: list[np.ndarray], rng: np.random.Generator) -> list[tuple[int, int]]:
    """Gaps are a half to a whole of the words' usual height."""
    places, baseline, left, usual = [], 2 * PITCH, MARGIN, np.median([len(word) for word in words])
    for word in words:
        if left + word.shape[1] > SHEET[1] - MARGIN:
            baseline, left = baseline + PITCH, MARGIN
        if baseline > SHEET[0] - 2 * PITCH:
            break
        places.append((baseline - body_rows(as_ink(word))[1] + int(rng.integers(-3, 4)), left))
        left += word.shape[1] + int(usual * rng.uniform(0.5, 1))
    return places


def main(parquet: str, pages: str = "44", *photos: str) -> None:
    counts: dict[str, list] = {"set in lines": [], "where their writers put them": []}
    for seed, (_, page) in enumerate(list(pd.read_parquet(parquet).groupby("page"))[: int(pages)]):
        rng, boxes = np.random.default_rng(seed), (SHRINK * page[["y", "x", "h", "w"]].to_numpy()).astype(int)
        words = [rescale(decode(image, ""), *box[2:].clip(1)) for image, box in zip(page.image, boxes)]
        own = boxes[:, :2] - boxes[:, :2].min(0) + (2 * PITCH, 90)
        fits = (own + boxes[:, 2:] < np.subtract(SHEET, 20)).all(1)
        layouts = (words, in_lines(words, rng)), ([w for w, fit in zip(words, fits) if fit], own[fits].tolist())
        for name, layout in zip(counts, layouts):
            photo, labels = photograph(*set_page(*layout), rng, PITCH)
            Image.fromarray(photo).save(saved := io.BytesIO(), "JPEG", quality=88)
            choice = read_style(saved.getvalue())
            found, chosen = (
                found_whole([choice.crops[n - 1] for n in ns], labels)
                for ns in (range(1, choice.offered + 1), choice.numbers)
            )
            counts[name].append((found.sum(), len(found), chosen.sum(), len(choice.numbers)))
    for name, rows in counts.items():
        whole, total, good, picked = np.array(rows).T
        print(f"{total.sum()} words {name}: {bootstrap(ratio_of_sums, whole, total):.3f} found whole;", end=" ")
        print(f"of the chosen, {good.sum()} of {picked.sum()}")
    for name, took in seconds({photo: partial(find_words, photo) for photo in photos}, 3).items():
        print(f"{name}: {took:.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
