"""Lines of text -> the words that a model can write."""

from collections.abc import Iterable

from scriptvit.errors import InputError
from ssaa.explainer import Explainer


def numbered_words(explainer: Explainer, lines: Iterable[str]) -> tuple[list[tuple[int, str]], list[str]]:
    """-> (line number from 1, word) for every word, and the reason for each line that is left out."""
    if isinstance(lines, str):
        raise InputError("The texts are one string: give a list of lines.")
    words, problems = [], []
    for number, line in enumerate(lines, 1):
        try:
            words += [(number, word) for word in explainer.split(line)] if line.strip() else []
        except InputError as error:
            problems.append(f"Line {number} of the texts ({line.strip()[:60]}): {str(error).partition(' It knows')[0]}")
    if not words:
        raise InputError(problems[0] if problems else "The texts are empty: give at least one word.")
    return words, problems
