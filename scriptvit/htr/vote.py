"""A vote over several readers' decoded strings. Averaging CTC posteriors fails, since their peaks do not line up."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rapidfuzz.distance import Levenshtein

ABSENT = 0.7  # the confidence of a vote for no symbol


@dataclass(frozen=True)
class Symbol:
    name: str
    confidence: float
    box: tuple[int, ...]  # (top, left, bottom, right) in the user's image
    runners_up: tuple[tuple[str, float], ...] = ()


def vote(readings: Sequence[Sequence[Symbol]]) -> list[Symbol]:
    """Each reading is aligned to the one nearest to all the others. Most votes win a place; confidence breaks ties."""
    if len(readings) == 1:
        return list(readings[0])
    names = [[symbol.name for symbol in reading] for reading in readings]
    pivot = min(names, key=lambda own: sum(Levenshtein.distance(own, other) for other in names))
    places: dict[tuple[int, int], list[Symbol]] = defaultdict(list)  # (n, 0) is a symbol; (n, k) is the kth after it
    for reading, own in zip(readings, names):
        for op in Levenshtein.opcodes(pivot, own):
            for k, symbol in enumerate(reading[op.dest_start : op.dest_end]):
                places[(op.src_start - 1, k + 1) if op.tag == "insert" else (op.src_start + k, 0)].append(symbol)
    chosen = []
    for _, votes in sorted(places.items()):
        tally = {v.name: [w.confidence for w in votes if w.name == v.name] for v in votes}
        tally[""] = [ABSENT] * (len(readings) - len(votes))
        if winner := max(tally, key=lambda name: (len(tally[name]), sum(tally[name]))):
            best = max((v for v in votes if v.name == winner), key=lambda v: v.confidence)
            chosen.append(replace(best, confidence=sum(tally[winner]) / len(readings)))
    return chosen
