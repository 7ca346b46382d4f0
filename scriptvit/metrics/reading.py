"""How legible words are."""

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein


def error_rate(truth: Sequence[Sequence], read: Sequence[Sequence]) -> float:
    """Total edits over total symbols.

    >>> error_rate(["kitten", "ab"], ["sitting", "ab"])
    0.375
    """
    return sum(Levenshtein.distance(a, b) for a, b in zip(truth, read, strict=True)) / sum(map(len, truth))
