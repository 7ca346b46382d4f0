"""The `scriptvit htr` commands."""

__lazy_modules__ = [
    "scriptvit.htr.outputs",
    "scriptvit.htr.scoring",
    "scriptvit.htr.training",
    "scriptvit.htr.transcriber",
]

from pathlib import Path
from typing import Annotated

import typer

from scriptvit.command import (
    DeviceOption,
    MinutesOption,
    SeedOption,
    StepsOption,
    keep_freed_memory,
    new_app,
    print_table,
    printable,
    training,
)
from scriptvit.htr.outputs import check_free, save_transcript
from scriptvit.htr.scoring import score as score_lines
from scriptvit.htr.training import Plan
from scriptvit.htr.training import train as train_reader
from scriptvit.htr.transcriber import load

app = new_app("Read ciphers and other rare scripts, line by line.")
NamedOption = Annotated[bool, typer.Option("--named-symbols", help="ALTO, PAGE and .gt.txt hold names between spaces.")]
TrustOption = Annotated[
    bool, typer.Option("--trust-guesses", help="A person has checked the lines that are still as a reader wrote them.")
]
Paths = list[Path] | None


@app.command()
def train(
    data: Annotated[list[Path], typer.Option(help="Transcribed lines, or a folder of example symbols. Repeatable.")],
    out: Annotated[Path, typer.Option(help="The run's folder. If it holds this run, training goes on.")],
    architecture: Annotated[
        str | None, typer.Option("--architecture", "--arch", help="crnn, seq2seq or hybrid.")
    ] = None,
    val: Annotated[Paths, typer.Option(help="Validation lines. Default: some of the data.")] = None,
    unlabelled: Annotated[Paths, typer.Option(help="Untranscribed lines, for self-training.")] = None,
    init: Annotated[Path | None, typer.Option(help="Start from this reader, whatever its alphabet.")] = None,
    minutes: MinutesOption = None,
    steps: StepsOption = None,
    patience: Annotated[int | None, typer.Option(min=0, help="Stop after so many validations with no gain.")] = None,
    rate: Annotated[float | None, typer.Option(help="The learning rate.")] = None,
    named_symbols: NamedOption = False,
    trust_guesses: TrustOption = False,
    seed: SeedOption = 0,
    device: DeviceOption = None,
) -> None:
    """Train a reader."""
    with training(minutes, steps):
        keep_freed_memory()
        given = {"architecture": architecture, "minutes": minutes, "steps": steps, "patience": patience, "rate": rate}
        chosen: dict = {name: value for name, value in given.items() if value is not None}
        plan = Plan(**chosen, named_symbols=named_symbols, seed=seed, trust_guesses=trust_guesses)
        train_reader(data, out, plan, val=val or (), unlabelled=unlabelled or (), init=init, device=device)


@app.command()
def transcribe(
    images: Annotated[list[Path], typer.Argument(help="Lines, pages, ALTO or PAGE files, or folders of them.")],
    model: Annotated[list[Path], typer.Option(help="A reader. Repeat it, and they vote.")],
    out: Annotated[Path, typer.Option(help="A .json, .txt or .xml file; or a folder, with --format.")],
    format: Annotated[str | None, typer.Option(help="alto or page, for XML. Default: as the input, or alto.")] = None,
    kind: Annotated[str, typer.Option(help="What each image is: auto, line or page.")] = "auto",
    replace: Annotated[bool, typer.Option("--replace", help="Replace the text that ALTO or PAGE has already.")] = False,
    device: DeviceOption = None,
) -> None:
    """Read lines or pages, and list the lines that most need a human."""
    keep_freed_memory()
    check_free(out, format)
    transcript = load(*model, device=device).transcribe(images, kind, quiet=False)
    saved = save_transcript(transcript, out, format, replace)
    rows = [[line.id, f"{line.doubt:.1f}", line.text[:70]] for line in saved.written.to_check(5)]
    if rows:
        print_table([["check first", "doubtful symbols", "read as"], *rows])
    if saved.kept:
        cure = "They could not be read." if replace else "To replace it, give --replace."
        print(f"Kept the text that {saved.kept:,} lines had already. {cure}")
    print(printable(f"Read {len(transcript.lines):,} lines. Wrote {out} and {saved.record}"))


@app.command()
def score(
    truth: Annotated[Path, typer.Argument(help="The right transcriptions, in any layout that train reads.")],
    guess: Annotated[Path, typer.Argument(help="The transcriptions to score.")],
    named_symbols: Annotated[bool, typer.Option("--named-symbols", help="Both hold names between spaces.")] = False,
    running_text: Annotated[bool, typer.Option("--running-text", help="Both hold running text, even as JSON.")] = False,
    trust_guesses: TrustOption = False,
) -> None:
    """Symbol error rate, with its interval, its kinds, the worst lines and the commonest confusions."""
    result = score_lines(truth, guess, named_symbols, running_text=running_text, trust_guesses=trust_guesses)
    print(*map(printable, result.summary()), sep="\n")
    for table in result.tables():
        print()
        print_table(table)
