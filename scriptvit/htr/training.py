"""Train a reader: from data paths to a run folder with `model.pt` in it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from scriptvit.alphabet import Alphabet
from scriptvit.data.rows import DATA_RULES
from scriptvit.engine.folder import RunFolder
from scriptvit.engine.loop import Budget
from scriptvit.engine.run import open_run
from scriptvit.engine.weights import carry_over
from scriptvit.errors import InputError
from scriptvit.htr.checkpoint import ReaderCheckpoint
from scriptvit.htr.compose import Chart
from scriptvit.htr.decoding import decode
from scriptvit.htr.learning import Learning, Readers
from scriptvit.htr.material import Material
from scriptvit.htr.model import ARCHITECTURES, Reader
from scriptvit.htr.symbols import needs_names
from scriptvit.intake.word import rescale
from scriptvit.storage.files import PathLike
from scriptvit.storage.tensors import to_fp16

LINES_SEARCHED = 400  # of each source, for a picture of each symbol


@dataclass(frozen=True)
class Plan:
    """`docs/reading.md` says what each setting does. `steps`, if it is not 0, replaces `minutes` as the budget."""

    architecture: str = "hybrid"
    minutes: float = 10.0
    steps: int = 0
    rate: float = 6e-3
    patience: int = 12
    named_symbols: bool = False
    seed: int = 0
    trust_guesses: bool = False

    def __post_init__(self) -> None:
        if self.architecture not in ARCHITECTURES:
            raise InputError(f"The architecture is {self.architecture!r}: give {', '.join(ARCHITECTURES)}.")
        if not (self.steps > 0 or (self.steps == 0 and 0 < self.minutes < 1e6)) or not 0 < self.rate < 1:
            raise InputError("The budget must be above 0, and the rate between 0 and 1: correct them.")


def train(
    data: Sequence[PathLike],
    out: PathLike,
    plan: Plan | None = None,
    *,
    val: Sequence[PathLike] = (),
    unlabelled: Sequence[PathLike] = (),
    init: PathLike | None = None,
    device: str | None = None,
    quiet: bool = False,
) -> Path:
    """Train, or go on with the run that `out` holds. -> the path of the checkpoint.

    Ctrl-C or SIGTERM saves the state and then raises KeyboardInterrupt.
    """
    plan = plan or Plan()
    init = None if init is None else ReaderCheckpoint.file(init)
    start = None if init is None else ReaderCheckpoint.load(init)
    rules = RunFolder(out).data_rules(DATA_RULES)
    with open_run(out, {"trains": "reader", **asdict(plan), "data_rules": rules}, init, device, quiet) as run:
        material = Material.read(
            data, val, unlabelled, plan.named_symbols, plan.seed, run.reporter, plan.trust_guesses, rules == 1
        )
        config, known = material.fit(plan.architecture), start.alphabet.symbols if start else ()
        symbols = material.symbols()
        named = plan.named_symbols or needs_names(symbols) or any(isinstance(s, Chart) for s in material.sources)
        alphabet = Alphabet((*known, *sorted(symbols - set(known))), named or needs_names(known))
        sizes = [
            f"{len(s.examples)} symbols" if isinstance(s, Chart) else f"{len(s):,} lines" for s in material.sources
        ]
        run.use_data(
            material.fingerprint(),
            f"Training {plan.architecture} on {' + '.join(sizes)}; the alphabet has {len(alphabet)} symbols,"
            f" and {len(material.validation)} {'composed ' * material.composed_validation}lines validate.",
            material.skipped,
        )
        reader = Reader(config, alphabet)
        if start:
            carry_over(reader, start.weights)
        readers = Readers(reader)
        run.resume(readers)
        origin: dict = {"made_by": "scriptvit htr train", "plan": asdict(plan), "init": start.origin if start else None}
        origin["data"] = [Path(path).resolve().name for path in data]

        def save_model(path: Path, done: dict, at_leisure: bool) -> None:
            finished = run.position.phase > 0
            examples = (start.examples if start else {}) | (_examples(readers.best, material) if finished else {})
            ReaderCheckpoint(config, alphabet, to_fp16(readers.best), origin | done, examples).save(path)

        phase = Learning(readers, material, plan.rate, plan.patience)
        run.train(readers, [phase], Budget(plan.steps, plan.minutes, mixed_precision=False), save_model)
        if material.composed_validation:
            run.reporter.say(
                "Its error rate is unknown, since it was validated on composed lines. Score it on real ones."
            )
        elif material.validation:
            run.reporter.say(f"Its CER on the validation lines is {float(readers.lowest):.1%}.")
    return run.model_file


def _examples(reader: Reader, material: Material) -> dict[str, np.ndarray]:
    """A picture of each symbol: from its chart, or else where the reader is surest of it."""
    surest: dict[str, tuple[float, np.ndarray]] = {}
    for source in material.sources:
        if isinstance(source, Chart):
            for symbol, (example, *_) in source.examples.items():
                surest[symbol] = 2.0, np.pad(example.ink, ((max(0, example.top), 4), (8, 8)))[::2, ::2]
            continue
        lines = source[:: 1 + len(source) // LINES_SEARCHED]
        for line, read in zip(lines, decode(reader, [line.ink for line in lines])):
            for output, sure, (left, right) in zip(read.outputs, read.confidence, read.columns.astype(int)):
                symbol = reader.alphabet.symbols[output - 1]
                if symbol in line.symbols and sure > surest.get(symbol, (0,))[0]:
                    ink = line.ink[:, max(0, left - 4) : right + 4]
                    surest[symbol] = sure, rescale(ink, len(ink), max(1, round(ink.shape[1] / reader.config.stretch)))
    return {symbol: 255 - ink for symbol, (_, ink) in surest.items()}
