"""The `scriptvit` command."""

import signal
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from scriptvit.command import (
    CheckpointOption,
    DeviceOption,
    ReferencesOption,
    SeedOption,
    StyleOption,
    importing,
    new_app,
    print_table,
    printable,
    refuse_inside_style,
    run,
)
from scriptvit.errors import InputError

app = new_app("Write any text in the hand of five word images; train and score the generator.")
DataOption = Annotated[
    list[Path], typer.Option(help="IAM, parquet, CSV, TSV, or folders with transcriptions.json. Can be repeated.")
]


@app.command()
def write(
    text: Annotated[str, typer.Option(help="A word, or several for one line.")],
    out: Annotated[Path, typer.Option(help="The PNG to write.")],
    style: StyleOption = None,
    references: ReferencesOption = None,
    checkpoint: CheckpointOption = None,
    device: DeviceOption = None,
) -> None:
    """Write a text in a given hand."""
    refuse_inside_style(out.parent, style)
    with importing():
        from scriptvit.files import save_generated
        from scriptvit.intake import read_style
        from scriptvit.scribe import load

    choice = read_style(style or None, references)
    save_generated(load(checkpoint, device).write(choice, text), out)
    print(printable(str(choice)), printable(f"Wrote {out}"), sep="\n")


@app.command()
def train(
    data: DataOption,
    out: Annotated[Path, typer.Option(help="The run's folder. If it holds this run, training goes on.")],
    recipe: Annotated[str, typer.Option(help="small, compact, paper, or a TOML file.")] = "small",
    val: Annotated[list[Path] | None, typer.Option(help="Validation data. Default: some of the writers.")] = None,
    init: Annotated[Path | None, typer.Option(help="Start from this checkpoint.")] = None,
    minutes: Annotated[float | None, typer.Option(help="A time budget, in place of the recipe's.")] = None,
    steps: Annotated[int | None, typer.Option(help="A budget of steps, in place of the recipe's.")] = None,
    batch: Annotated[int | None, typer.Option(help="Words a step for each process.")] = None,
    pretrained: Annotated[str | None, typer.Option(help="timm's ViT-S, by name or as a file; '' for none.")] = None,
    named_symbols: Annotated[bool, typer.Option("--named-symbols", help="Texts are names between spaces.")] = False,
    terms: Annotated[str | None, typer.Option(help="Terms of use to store in the checkpoint.")] = None,
    seed: SeedOption = 0,
    device: DeviceOption = None,
) -> None:
    """Train the generator on transcribed words."""
    if minutes is not None and steps is not None:
        raise InputError("There are two budgets: give --minutes or --steps.")
    with importing():
        from scriptvit.train import run as training
        from scriptvit.train.loop import Diverged
        from scriptvit.train.recipe import Recipe

    changes: dict = {name: value for name, value in (("batch", batch), ("pretrained", pretrained)) if value is not None}
    if minutes is not None or steps is not None:
        changes |= {"minutes": minutes or 0, "steps": steps or 0, "epochs": 0}
    settings = replace(Recipe.load(recipe), **changes)
    options: dict = {"init": init, "seed": seed, "named_symbols": named_symbols, "terms": terms, "device": device}
    try:
        training.train(data, out, settings, val=val or (), **options)
    except Diverged as error:
        raise SystemExit(f"Error: {error}") from error
    except KeyboardInterrupt as stop:
        raise typer.Exit(128 + (stop.args[0] if stop.args else signal.SIGINT)) from stop


@app.command()
def evaluate(
    data: DataOption,
    checkpoint: CheckpointOption = None,
    generated: Annotated[Path | None, typer.Option(help="Score this folder of another generator's words.")] = None,
    out: Annotated[Path | None, typer.Option(help="A JSON file to write.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="fid (with KID), hwd, cer or style. Repeatable.")] = None,
    inception: Annotated[Path | None, typer.Option(help="pytorch-fid's Inception weights.")] = None,
    vgg: Annotated[Path | None, typer.Option(help="The HWD toolkit's VGG16 weights.")] = None,
    reader: Annotated[str | None, typer.Option(help="TrOCR, by name or folder; or 'bundled'.")] = None,
    cache: Annotated[Path | None, typer.Option(help="A folder that keeps the backbones' outputs for reruns.")] = None,
    seed: SeedOption = 0,
    device: DeviceOption = None,
) -> None:
    """Score a generator against real words that it has not seen."""
    if checkpoint and generated:
        raise InputError("There are two things to score: give --checkpoint or --generated.")
    with importing():
        from scriptvit.metrics import evaluation
        from scriptvit.metrics.backbones import Backbones

    if out:
        evaluation.FORMAT.check_free(out, [])
    backbones = Backbones(inception, vgg, reader, cache, device)
    scores = evaluation.evaluate(data, checkpoint, generated, only or evaluation.GROUPS, backbones, seed, quiet=False)
    print_table(scores.rows())
    print(*map(printable, scores.notes), sep="\n")
    if out:
        scores.save(out)
        print(printable(f"Wrote {out}"))


def main() -> None:
    run(app)
