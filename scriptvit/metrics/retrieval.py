"""Writer retrieval: is a page nearest to its own writer's real words?

The embedding is not learned and takes no part in training. It counts pairs of edge directions a few pixels apart,
as the hinge feature of writer identification does (Bulacu and Schomaker, 2007), so it sees shape and not darkness.
"""

from collections.abc import Sequence

import numpy as np

from scriptvit.metrics.traits import as_ink, gradients

WORDS_A_PAGE, PAGES = 15, 40
DIRECTIONS = 12
OFFSETS = [(down * far, across * far) for far in (2, 4) for down, across in ((0, 1), (1, 0), (1, 1), (1, -1))]


def embed(word: np.ndarray) -> np.ndarray:
    """uint8 (row, col), dark on white -> a vector that does not depend on the word's length."""
    down, across = (np.pad(part, 4) for part in gradients(as_ink(word), 0.5))
    strength = np.hypot(down, across)
    direction = np.rint(np.arctan2(down, across) / (2 * np.pi) * DIRECTIONS).astype(int) % DIRECTIONS
    counts = []
    for offset in OFFSETS:
        pair = direction * DIRECTIONS + np.roll(direction, offset, (0, 1))
        counts.append(np.bincount(pair.ravel(), (strength * np.roll(strength, offset, (0, 1))).ravel(), DIRECTIONS**2))
    return np.sqrt(np.concatenate(counts) / (np.sum(counts) + 1e-12)).astype(np.float32)


def retrieval(queries: Sequence[np.ndarray], gallery: Sequence[np.ndarray]) -> np.ndarray:
    """Embedded words (word, feature) for each writer, twice -> (writer,) the share of its pages that find it.

    A page is the mean of 15 seeded words, or of all if there are fewer. Distance is Mahalanobis, by the spread of
    the gallery's words about their own writer, so that what varies with the text counts for little.
    """
    centres = np.stack([words.mean(0) for words in gallery])
    spread = sum((words - centre).T @ (words - centre) for words, centre in zip(gallery, centres))
    spread = spread + np.eye(centres.shape[1]) * (np.trace(spread) / centres.shape[1] + 1e-12)
    towards = np.linalg.solve(spread, centres.T)
    rng, found = np.random.default_rng(0), []
    for writer, words in enumerate(queries):
        pages = np.stack([words[rng.permutation(len(words))[:WORDS_A_PAGE]].mean(0) for _ in range(PAGES)])
        found.append(np.mean((2 * pages @ towards - (centres * towards.T).sum(1)).argmax(1) == writer))
    return np.array(found)
