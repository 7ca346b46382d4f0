"""Lines of text -> the words that a model can write."""

from collections.abc import Iterable

from scriptvit.alphabet import numbered_lines
from ssaa.explainer import Explainer


def numbered_words(explainer: Explainer, lines: Iterable[str]) -> tuple[list[tuple[int, str]], list[str]]:
    """-> (line number from 1, word) for every word, and the reason for each line that is left out."""
    alphabet = explainer.model.alphabet
    found, problems = numbered_lines(alphabet, lines)
    return [(number, alphabet.join(word)) for number, words in found for word in words], problems
