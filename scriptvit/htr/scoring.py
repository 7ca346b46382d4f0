"""How far a transcription is from the truth."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from rapidfuzz.distance import Levenshtein

from scriptvit.alphabet import Symbols
from scriptvit.errors import InputError
from scriptvit.htr.notation import Spelling, settle
from scriptvit.htr.pairing import Entry, Side, Texts, cut_into_lines, pair_lines
from scriptvit.metrics.intervals import Estimate, bootstrap, ratio_of_sums

SHOWN = 10  # rows in a table, and names in a list
NOTHING = "(nothing)"
COUNTED_NAMES = "This counts words, as names of symbols. Counting characters (--running-text) gives {:.2%}."
COUNTED_CHARACTERS = "This counts characters. Counting words, as names of symbols (--named-symbols), gives {:.2%}."


@dataclass(frozen=True)
class Score:
    cer: Estimate  # total edits over total symbols, with a 95% interval from resampling lines
    substitutions: int
    insertions: int
    deletions: int
    lines: dict[str, tuple[int, int]]  # each true line's edits and symbols
    confusions: Counter[tuple[str, str]]  # (true, read); an empty string is no symbol
    missing: list[str]  # true lines with no guess, which count as all deleted
    extra: list[str]  # guesses with no true line, which do not count
    kept: list[str] = field(default_factory=list)  # lines whose text `transcribe` kept, which do not count
    notes: list[str] = field(default_factory=list)  # what was counted, if that is in doubt, and files left out

    def summary(self) -> list[str]:
        said = [
            f"CER {self.cer:.2%} on {sum(n for _, n in self.lines.values()):,} symbols in {len(self.lines):,} lines",
            f"{self.substitutions:,} substitutions, {self.insertions:,} insertions, {self.deletions:,} deletions",
        ]
        others = {
            "have no guess, and count as deleted": self.missing,
            "have no truth, and do not count": self.extra,
            "were kept and not guessed, and do not count": self.kept,
        }
        said += [f"{len(ids):,} lines {what}: {', '.join(ids[:SHOWN])}" for what, ids in others.items() if ids]
        return said + self.notes

    def tables(self) -> list[list[list]]:
        worst = sorted(((name, *own) for name, own in self.lines.items() if own[0]), key=lambda r: -r[1] / max(1, r[2]))
        common = [[true or NOTHING, read or NOTHING, n] for (true, read), n in self.confusions.most_common(SHOWN)]
        tables: list = [
            [["worst lines", "edits", "symbols"], *map(list, worst[:SHOWN])],
            [["true", "read as", "times"], *common],
        ]
        return tables if common else []


def score(
    truth: Texts, guess: Texts, named_symbols: bool = False, *, running_text: bool = False, trust_guesses: bool = False
) -> Score:
    """Each is a file or folder of transcriptions, or symbols by line.

    `named_symbols` or `running_text` says how both spell their symbols; by default that is told from the texts.
    `trust_guesses` says that a person has checked the true lines that are still as a reader of ours wrote them.

    >>> score({"a": tuple("kitten"), "b": tuple("ab")}, {"a": tuple("sitting")}).cer.value
    0.625
    """
    if named_symbols and running_text:
        raise InputError("Symbols are spelled in one way: give --named-symbols or --running-text.")
    true, read = Side.read(truth, "The truth"), Side.read(guess, "The guess")
    _check(true, read)
    true = cut_into_lines(true if trust_guesses else _without_guesses(true), read)
    partners = pair_lines(true, read)
    transcribed = {name: entry for name, entry in true.entries.items() if entry.text or entry.listed}
    kept = [name for name in transcribed if name in partners and read.entries[partners[name]].kept]
    for name in kept:
        del transcribed[name]
    if not any(entry.text for entry in transcribed.values()):
        raise InputError(f"{read.name} holds no guess, only text that was there before: transcribe with --replace.")
    guessed = {name: read.entries[partners[name]] for name in transcribed if name in partners}
    if not guessed:
        raise InputError(f"No line of {read.name} has a transcription in {true.name}: give the truth of those lines.")
    used = {partners[name] for name in (*guessed, *kept)}
    extra = [name for name, entry in read.entries.items() if name not in used and entry.text and not entry.kept]
    spellings = _spelling(transcribed), _spelling(guessed)
    forced = named_symbols if named_symbols or running_text else None
    symbols, doubtful = settle(*spellings, forced)
    notes = [*true.left_out, *read.left_out]
    if doubtful is not None:
        other = _compared(*settle(*spellings, not doubtful)[0], extra).cer.value
        notes[:0] = [(COUNTED_NAMES if doubtful else COUNTED_CHARACTERS).format(other)] if other else []
    return replace(_compared(*symbols, extra), kept=kept, notes=notes)


def _spelling(entries: Mapping[str, Entry]) -> Spelling:
    return {name: entry.spelled for name, entry in entries.items()}


def _check(truth: Side, guess: Side) -> None:
    if not any(entry.text for entry in truth.entries.values()):
        raise InputError(f"{truth.name} holds no symbols: give the transcriptions first, and the guess second.")
    if not guess.entries or not any(entry.text or entry.listed or entry.guessed for entry in guess.entries.values()):
        raise InputError(f"{guess.name} holds no transcription: give what `scriptvit htr transcribe` wrote.")


def _without_guesses(truth: Side) -> Side:
    """Guesses that nobody has touched are left out. Among corrected lines they may be those that needed no correction,
    which are the reader's best, so leaving them out would be as wrong as trusting them."""
    unchecked = [name for name, entry in truth.entries.items() if entry.guessed and entry.text]
    others = {name: entry for name, entry in truth.entries.items() if not entry.guessed}
    if not unchecked:
        return truth
    said = f"{len(unchecked):,} lines of {truth.name}, such as {unchecked[0]}, are a reader's uncorrected guesses"
    if any(entry.corrected for entry in others.values()) or not any(entry.text for entry in others.values()):
        raise InputError(f"{said}: give the truth first, or --trust-guesses if a person has checked them.")
    return replace(truth, entries=others, left_out=[f"{said}, and are not taken for truth.", *truth.left_out])


def _compared(true: Mapping[str, Symbols], read: Mapping[str, Symbols], extra: list[str]) -> Score:
    lines, confusions = {}, Counter[tuple[str, str]]()
    for name, symbols in true.items():
        edits = Levenshtein.editops(symbols, other := read.get(name, ()))
        lines[name] = len(edits), len(symbols)
        confusions.update(
            ("" if e.tag == "insert" else symbols[e.src_pos], "" if e.tag == "delete" else other[e.dest_pos])
            for e in edits
        )
    inserted, deleted = (sum(n for pair, n in confusions.items() if not pair[side]) for side in (0, 1))
    cer = bootstrap(ratio_of_sums, *np.array(list(lines.values())).T)
    missing = [name for name in true if name not in read]
    return Score(cer, confusions.total() - inserted - deleted, inserted, deleted, lines, confusions, missing, extra)
