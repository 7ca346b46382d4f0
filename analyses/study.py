"""Test the ScriptViT paper's claims about attention, and what each method's evidence is worth.

Usage: python -m analyses.study WORDS [CHECKPOINT.pt] [--letters-only]

WORDS is anything that `--data` reads, with transcriptions. Intervals are over its writers.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
import torch

import ssaa
from scriptvit.command import print_table
from scriptvit.data.corpus import load_corpus
from scriptvit.intake.word import HEIGHT, to_height
from scriptvit.metrics.intervals import bootstrap, ratio_of_sums
from scriptvit.metrics.traits import as_ink, slant
from scriptvit.progress import Reporter
from ssaa.audit.run import draw_references
from ssaa.case import VARIANTS_AT_ONCE
from ssaa.maps import upsample
from ssaa.strokes import Stroke

TEXTS = ["scholar", "blackout", "hotel", "docked", "football", "chalked", "method", "beloved"]
LETTERS, DRAWS = {"tall": "bdfhklt", "round": "aceo"}, 4
Pair = tuple[str, float, float]  # a measure's name, what was found, and what it is held against


def changes_by_symbol(result: ssaa.Explanation, removed: np.ndarray) -> np.ndarray:
    """bool (variant, image, row, col) -> (variant, symbol): how much each symbol changes without those patches."""
    case = result.live()
    drawn = torch.cat([case.rewrite(case.gated(part)) for part in torch.from_numpy(~removed).split(VARIANTS_AT_ONCE)])
    apart = (drawn.clamp(0, 1) - case.drawn.clamp(0, 1)).abs()
    return apart.unflatten(2, (len(result.symbols), -1)).mean((1, 3)).numpy()


def kinds_of_patch(result: ssaa.Explanation) -> dict[str, np.ndarray]:
    """bool (image, row, col) by the ink's own shape, whatever letter it belongs to.

    A tall stem lies above the letters' bodies and within 25 degrees of its word's slant. A round stroke lies in the
    bodies and is among the more curved half of those.
    """
    references, places, pieces = result.references, [], []
    for image, word in enumerate(references.words):
        patches = np.arange(np.prod(references.grid)).reshape(references.grid)
        under = upsample(patches, references.patch, word.pixels.shape, word.source.shape, word.forward, smooth=False)
        for row, col in np.argwhere(result.live().inked[image]).tolist():
            mask = references.masks[image] & (under == patches[row, col])
            if mask.sum() * np.linalg.det(word.forward[:, :2]) > 3:
                left, top, wide, high = cv2.boundingRect(mask.view(np.uint8))
                places.append((image, row, col))
                pieces.append(Stroke(image, top, left, mask[top : top + high, left : left + wide].copy(), 0))
    shapes = {k: np.array(v) for k, v in references.shapes.describe(pieces, *references.shapes.pixels(pieces)).items()}
    leans = np.array([slant(as_ink(to_height(word.source, HEIGHT))) for word in references.words])
    lean, body = leans[[piece.image for piece in pieces]], shapes["zone"] == "body"
    chosen = {
        "tall stems": (shapes["zone"] == "ascender") & (np.abs(shapes["slant"] - lean) < 25),
        "round strokes": body & (shapes["curvature"] > np.median(shapes["curvature"][body])),
    }
    kinds = {name: np.zeros(result.scores.shape, bool) for name in chosen}
    for name, which in chosen.items():
        kinds[name][*np.array(places)[which].T] = True
    return kinds


def shape_claims(result: ssaa.Explanation, scores: np.ndarray, by: str) -> Iterator[Pair]:
    """`scores` (symbol, image, row, col) on each kind of patch, against that kind's share of the inked patches."""
    inked, under, kinds = result.live().inked, result.references.patches.symbols, kinds_of_patch(result)
    for own, symbol in zip(scores, result.symbols):
        for group in (name for name, letters in LETTERS.items() if symbol in letters):
            for kind, patches in kinds.items():
                for where, among in ("", inked), (" of other letters", inked & (under != symbol)):
                    found = own[patches & among].sum() / own[among].sum()
                    yield f"{by}: {group} letters on {kind}{where}", found, patches[among].mean()


def same_letter(result: ssaa.Explanation, scores: np.ndarray, by: str) -> Iterator[Pair]:
    for own, symbol in zip(scores, result.symbols):
        same = result.references.patches.symbols == symbol
        yield f"{by}: on the same letter", own[same].sum() / own.sum(), same.sum() / result.live().inked.sum()


def erasing_letters(result: ssaa.Explanation, rng: np.random.Generator) -> Iterator[Pair]:
    under, inked = result.references.patches.symbols, result.live().inked
    present = [
        n for n, symbol in enumerate(result.symbols) if (under == symbol).any() and result.symbols.count(symbol) == 1
    ]
    if not present:
        return
    same = np.stack([under == result.symbols[n] for n in present])
    random = np.zeros_like(same)
    random[:, inked] = rng.permuted(same[:, inked], axis=1)
    for n, changes, usual in zip(present, changes_by_symbol(result, same), changes_by_symbol(result, random)):
        beside = [k for k in (n - 1, n + 1) if 0 <= k < len(changes)]
        yield "erasing the same letter: that letter against its neighbours", changes[n], changes[beside].mean()
        yield "erasing the same letter: that letter against erasing random patches", changes[n], usual[n]


def by_ablation(result: ssaa.Explanation) -> Iterator[Pair]:
    inked = result.live().inked
    singles = np.zeros((inked.sum(), *inked.shape), bool)
    singles[:, inked] = np.eye(inked.sum(), dtype=bool)
    scores = np.zeros((len(result.symbols), *inked.shape))
    scores[:, inked] = changes_by_symbol(result, singles).T
    yield from same_letter(result, scores, "ablation")
    yield from shape_claims(result, scores, "ablation")


def evidence(result: ssaa.Explanation, rng: np.random.Generator) -> Iterator[Pair]:
    noise = replace(result, scores=rng.random(result.scores.shape, np.float32) * result.live().inked)
    for name, tested in {
        "attention": result,
        "fast": result.with_settings(method="fast"),
        "a random map": noise,
    }.items():
        assert tested.evidence
        yield f"evidence of {name}", tested.evidence.change, tested.evidence.random_change
        yield f"evidence of {name}: share supported", tested.evidence.supported, 1


def main(words: str, checkpoint: str | None = None, everything: bool = True) -> None:
    explainer, corpus = ssaa.Explainer.load(checkpoint, "cpu"), load_corpus([words])
    writers = list(corpus.groups(corpus.writers).values())
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((2, len(writers))))
    with Reporter() as reporter:
        for writer, own in enumerate(reporter.track(writers, "Studying")):
            for draw in range(DRAWS):
                rng, text = np.random.default_rng([writer, draw]), TEXTS[(writer + 2 * draw) % len(TEXTS)]
                result = explainer.explain(draw_references(explainer.model, corpus, own, rng, tuple(text)), text)
                read = result.attention[-1].mean(0)
                pairs = [*same_letter(result, read, "attention"), *shape_claims(result, read, "attention")]
                if not draw:
                    pairs += erasing_letters(result, rng)
                    pairs += [*by_ablation(result), *evidence(result, rng)] if everything else []
                for name, *values in pairs:
                    sums[name][:, writer] += values
    print_table([[name, f"{bootstrap(ratio_of_sums, *values):.2f}"] for name, values in sorted(sums.items())])


if __name__ == "__main__":
    paths = [argument for argument in sys.argv[1:] if argument != "--letters-only"]
    main(paths[0], paths[1] if paths[1:] else None, "--letters-only" not in sys.argv)
