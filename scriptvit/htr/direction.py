"""Right-to-left scripts. A reader sees a line from left to right, and people store its text in the order of writing.

The two orders are related by Unicode's bidirectional algorithm, which keeps numbers and Latin words inside Hebrew or
Arabic text running from left to right. A direction is "ltr", "rtl", or "" for a reader that never reorders.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from unicodedata import bidirectional

from scriptvit.alphabet import SPACE

STRONG = {"L": "ltr", "R": "rtl", "AL": "rtl"}
# Marks, joiners and controls have no place of their own. They stay after the letter that they follow in the text.
ATTACHED = {"NSM", "BN", "LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


@cache
def _character(symbol: str) -> str:
    """The character that gives a symbol its direction: its first letter, if it has one."""
    if symbol == SPACE:
        return " "
    first = next((character for character in symbol if bidirectional(character) in STRONG), symbol[0])
    return first if bidirectional(first) else "a"  # one that Unicode has not assigned yet


def main_direction(symbols: Iterable[str]) -> str:
    counts = Counter(STRONG.get(bidirectional(_character(symbol))) for symbol in symbols)
    return "rtl" if counts["rtl"] > counts["ltr"] else "ltr"


def visual_order(symbols: Sequence[str], direction: str) -> list[int]:
    """The positions of a text's symbols, as they lie on the page from left to right.

    >>> visual_order("אב 12", "rtl"), visual_order("ab 12", "rtl"), visual_order("אב 12", "")
    ([3, 4, 2, 1, 0], [0, 1, 2, 3, 4], [0, 1, 2, 3, 4])
    """
    if (base := _base(symbols, direction)) is None:
        return list(range(len(symbols)))
    return [position for cluster in _reordered(_clusters(symbols), symbols, base) for position in cluster]


def logical_order(symbols: Sequence[str], direction: str) -> list[int]:
    """The inverse of `visual_order`. Where two texts look alike on the page, it gives one of them."""
    if (base := _base(symbols, direction)) is None:
        return list(range(len(symbols)))
    seen = _clusters(symbols)
    # The algorithm undoes itself, except that a number behaves according to the script before it. So it is applied
    # from each end of the line, and the text is taken that would be shown as this line is.
    texts = [_reordered(seen, symbols, base), _reordered(seen[::-1], symbols, base)[::-1]]
    texts = texts[::-1] if base == "rtl" else texts
    best = next((text for text in texts if _reordered(text, symbols, base) == seen), texts[0])
    return [position for cluster in best for position in cluster]


def _base(symbols: Sequence[str], direction: str) -> str | None:
    """The direction of the line as a whole, which does not depend on its order. None if nothing is to be moved."""
    present = {STRONG.get(bidirectional(_character(symbol))) for symbol in symbols} - {None}
    if not direction or (present or {direction}) == {"ltr"}:
        return None
    return "rtl" if present == {"rtl"} else direction


def _clusters(symbols: Sequence[str]) -> list[list[int]]:
    clusters: list[list[int]] = []
    for position, symbol in enumerate(symbols):
        if clusters and bidirectional(_character(symbol)) in ATTACHED:
            clusters[-1].append(position)
        else:
            clusters.append([position])
    return clusters


def _reordered(clusters: list[list[int]], symbols: Sequence[str], base: str) -> list[list[int]]:
    """python-bidi's `get_display` returns a string, so its steps are called one by one to follow each position."""
    from bidi import algorithm

    characters = (_character(symbols[cluster[0]]) for cluster in clusters)
    text = "".join("?" if bidirectional(character) in ATTACHED else character for character in characters)
    state = algorithm.get_empty_storage() | {"base_level": int(base == "rtl"), "base_dir": base[0].upper()}
    algorithm.get_embedding_levels(text, state)
    for entry, cluster in zip(state["chars"], clusters):
        entry["cluster"] = cluster
    algorithm.explicit_embed_and_overrides(state, False)
    algorithm.resolve_weak_types(state, False)
    algorithm.resolve_neutral_types(state, False)
    algorithm.resolve_implicit_levels(state, False)
    algorithm.reorder_resolved_levels(state, False)
    return [entry["cluster"] for entry in state["chars"]]
