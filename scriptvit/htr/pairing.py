"""The two sides of a score, and which line of one is which line of the other."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from scriptvit.alphabet import Symbols
from scriptvit.data.provenance import Provenance, recorded
from scriptvit.errors import InputError
from scriptvit.htr.layouts import Line, line_id
from scriptvit.htr.lines import read_lines
from scriptvit.htr.notation import Spelled
from scriptvit.htr.overlap import box_of, overlaps
from scriptvit.intake.listing import IMAGE_SUFFIXES
from scriptvit.storage.files import PathLike, read_text, user_path

Texts = PathLike | Mapping[str, Symbols]
SAME_PLACE = 0.3  # the least overlap of two programs' boxes around one line
FOUND_IN_IMAGE = re.compile(r"(.+?)(?:_page_\d+(?:_\d{3})?|_\d{3})")  # as `transcribe` names the lines of a page
ENDINGS = re.compile(rf"(\.(gt|pred|bin|nrm|txt|{'|'.join(suffix[1:] for suffix in IMAGE_SUFFIXES)}))+$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Entry:
    spelled: Spelled
    listed: bool = False  # whether it is in a list, where an empty text says that the line is empty
    guessed: bool = False  # whether it is as a reader of ours wrote it
    kept: bool = False  # whether `transcribe` found it there and left it
    page: str = ""  # for a line of ALTO or PAGE: what its page is called,
    own_id: str = ""  # its ID there,
    box: np.ndarray | None = None  # and where it lies
    corrected: bool = False  # whether a person has changed it in a file that a reader of ours wrote

    @property
    def text(self) -> str:
        return self.spelled.text.strip()

    @classmethod
    def of(cls, line: Line, note: Provenance | None) -> "Entry":
        note = line.xml.provenance if line.xml else note
        spelled = Spelled(line.text or "", line.named, line.guessed or bool(note and note.named and line.named))
        if line.xml is None or line.marked is None:
            return cls(spelled, line.named, line.guessed, corrected=line.corrected)
        kept, box = bool(note and line.marked.id in note.kept), box_of(line.marked.polygon, line.xml.markup.size)
        return cls(spelled, False, line.guessed, kept, line.page, line.marked.id, box, line.corrected)


@dataclass(frozen=True)
class Side:
    name: str  # what messages call it
    entries: dict[str, Entry]
    unnamed: bool = False  # whether it is plain text, whose lines are known only by their order
    left_out: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, source: Texts, role: str) -> "Side":
        if isinstance(source, Mapping):
            return cls(role, {name: Entry(_given(symbols), True) for name, symbols in source.items()})
        path = user_path(source)
        note = recorded(path) if path.is_file() else None
        if path.suffix.lower() == ".txt" and path.is_file():
            return cls._plain_text(path, note)
        left_out: list[str] = []
        lines = [line for line in read_lines(path, left_out=left_out) if line.text is not None]
        if twice := [name for name, count in Counter(line.id for line in lines).items() if count > 1]:
            raise InputError(f"{path} has two lines called {twice[0]}: keep one.")
        return cls(str(path), {line.id: Entry.of(line, note) for line in lines}, left_out=left_out)

    @classmethod
    def _plain_text(cls, path: Path, note: Provenance | None) -> "Side":
        """Our own plain text has a record that names its lines."""
        rows = read_text(path).splitlines()
        if note and len(rows) == len(note.order):
            entries = {}
            for name, row in zip(note.order, rows):
                guessed, kept = note.is_guess(name, row), name in note.kept
                spelled = Spelled(row, bool(note.named), note.named is not None)
                entries[name] = Entry(spelled, True, guessed, kept, corrected=not (guessed or kept))
            return cls(str(path), entries, True)
        if note and note.kept:
            raise InputError(f"{path} has gained or lost lines, so its guesses cannot be told from the lines it kept.")
        rows = [row for row in rows if row.strip()]
        names = [line_id(ENDINGS.sub("", path.name))] if len(rows) == 1 else [f"line {n + 1}" for n in range(len(rows))]
        return cls(str(path), {name: Entry(Spelled(row, False)) for name, row in zip(names, rows)}, True)

    def pages(self) -> dict[str, dict[str, Entry]]:
        """The lines of each ALTO or PAGE file."""
        pages = defaultdict[str, dict[str, Entry]](dict)
        for name, entry in self.entries.items():
            if entry.page:
                pages[entry.page][name] = entry
        return pages


def _given(symbols: Symbols) -> Spelled:
    return (
        Spelled(symbols, False) if isinstance(symbols, str) else Spelled(" ".join(symbols), True, True, tuple(symbols))
    )


def cut_into_lines(truth: Side, guess: Side) -> Side:
    """Where the truth has one text for an image in which the reader found lines, its rows are those lines."""
    found = defaultdict(list)
    for name, entry in guess.entries.items():
        if name not in truth.entries and not entry.page and (match := FOUND_IN_IMAGE.fullmatch(name)):
            found[match[1]].append(name)
    for page, lines in truth.pages().items():
        if page in found and guess.entries.keys().isdisjoint(lines):
            raise InputError(
                f"{guess.name} has other lines for {page} than the truth's XML file marks:"
                " transcribe that file, or write the guess as XML."
            )
    entries = {}
    for name, entry in truth.entries.items():
        if name in guess.entries or name not in found or not entry.text:
            entries[name] = entry
            continue
        rows = [row for row in entry.text.splitlines() if row.strip()]
        if len(rows) != len(found[name]):
            raise InputError(
                f"{name} has {len(rows)} lines in the truth and {len(found[name])} in the guess:"
                " give a row of text for each line, or transcribe with --kind line."
            )
        entries |= {
            own: replace(entry, spelled=replace(entry.spelled, text=row)) for own, row in zip(found[name], rows)
        }
    return replace(truth, entries=entries)


def pair_lines(truth: Side, guess: Side) -> dict[str, str]:
    """The name of each true line's guess. It refuses where most lines of both sides are left without a partner."""
    pages, others = truth.pages(), guess.pages()
    same_page = dict(zip(pages, others)) if len(pages) == len(others) == 1 else _by_name(pages, others)
    partners: dict[str, str] = {}
    for page, other in same_page.items():
        partners |= _on_one_page(pages[page], others[other])
    taken = set(partners.values())
    partners |= _by_name(
        (name for name, entry in truth.entries.items() if entry.page not in same_page),
        (name for name, entry in guess.entries.items() if name not in taken and entry.page not in same_page.values()),
    )
    if not partners and bool(pages) != bool(others) and len(pages or others) == 1:
        partners = _by_own_id(truth, guess) if pages else {true: own for own, true in _by_own_id(guess, truth).items()}
    if not partners and (truth.unnamed or guess.unnamed):
        return _by_order(truth, guess)
    taken = set(partners.values())
    missing = [name for name, entry in truth.entries.items() if entry.text and name not in partners]
    extra = [name for name, entry in guess.entries.items() if entry.text and name not in taken]
    if not partners or min(len(missing), len(extra)) > len(partners):
        true, own = (next(iter(names or side.entries)) for names, side in ((missing, truth), (extra, guess)))
        raise InputError(
            f"{'Few lines are' if partners else 'No line is'} in both: the truth has {true!r}, and the guess {own!r}."
            " Transcribe the truth's own images or XML files, so that the lines have the same names."
        )
    return partners


def _by_name(true: Iterable[str], guessed: Iterable[str]) -> dict[str, str]:
    """By the same name; then by the name without file suffixes; then also without folders, where that is unique."""
    partners: dict[str, str] = {}
    true, guessed = list(true), list(guessed)
    keys: list[Callable[[str], str]] = [
        str,
        lambda name: ENDINGS.sub("", name),
        lambda name: ENDINGS.sub("", name).replace("/", "_"),  # as a folder of XML files names the pages of subfolders
        lambda name: ENDINGS.sub("", name).rpartition("/")[2],
    ]
    for key in keys:
        ours, theirs = _unique(true, key), _unique(guessed, key)
        taken = set(partners.values())
        for own, name in ours.items():
            other = theirs.get(own)
            in_other_folders = key is keys[-1] and "/" in name and "/" in (other or "")
            if other is not None and name not in partners and other not in taken and not in_other_folders:
                partners[name] = other
    return partners


def _unique(names: list[str], key: Callable[[str], str]) -> dict[str, str]:
    counts = Counter(map(key, names))
    return {key(name): name for name in names if counts[key(name)] == 1}


def _on_one_page(true: dict[str, Entry], guessed: dict[str, Entry]) -> dict[str, str]:
    """By ID where both files put that line in the same place. The others pair by where they lie, closest first."""
    names, by_id = list(guessed), {entry.own_id: name for name, entry in guessed.items()}
    boxes = [entry.box for entry in guessed.values() if entry.box is not None]
    candidates = []
    for name, entry in true.items():
        shares = dict(zip(names, overlaps(entry.box if entry.box is not None else np.zeros(4), boxes)))
        twin = by_id.get(entry.own_id)
        candidates += [(share + (other == twin), name, other) for other, share in shares.items() if share > SAME_PLACE]
        if twin is not None and max(shares.values()) <= SAME_PLACE:  # as when one file has no usable outlines
            candidates.append((0, name, twin))
    partners: dict[str, str] = {}
    for _, name, other in sorted(candidates, reverse=True):
        if name not in partners and other not in partners.values():
            partners[name] = other
    return partners


def _by_own_id(page: Side, other: Side) -> dict[str, str]:
    """One XML file against a list that calls its lines by their IDs, perhaps after another file's name."""
    found = {
        name: [own for own in other.entries if own == entry.own_id or own.endswith(f"_{entry.own_id}")]
        for name, entry in page.entries.items()
        if not entry.own_id.isdigit()  # such an ID may only be its position
    }
    return {name: own[0] for name, own in found.items() if len(own) == 1}


def _by_order(truth: Side, guess: Side) -> dict[str, str]:
    for true, guessed in (
        (list(truth.entries), list(guess.entries)),
        (
            [name for name, own in truth.entries.items() if own.text],
            [n for n, own in guess.entries.items() if own.text],
        ),
    ):
        if len(true) == len(guessed):
            return dict(zip(true, guessed))
    raise InputError(
        f"{truth.name} has {len(truth.entries):,} lines and {guess.name} has {len(guess.entries):,}, and plain text is"
        " paired by order: give as many of each, or give JSON or XML, whose lines have names."
    )
