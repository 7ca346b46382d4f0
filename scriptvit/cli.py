"""The `scriptvit` command."""

__lazy_modules__ = [
    "scriptvit.intake",
    "scriptvit.intake.crops",
    "scriptvit.metrics.backbones",
    "scriptvit.metrics.evaluation",
    "scriptvit.scribe",
    "scriptvit.storage.files",
    "scriptvit.synthetic.run",
    "scriptvit.train.adapt",
    "scriptvit.train.recipe",
    "scriptvit.train.run",
]

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from scriptvit.command import (
    CheckpointOption,
    CropsOption,
    DeviceOption,
    KindOption,
    MinutesOption,
    ReferencesOption,
    SeedOption,
    StepsOption,
    StyleOption,
    StylesOption,
    keep_freed_memory,
    new_app,
    numbers,
    print_table,
    printable,
    refuse_inside_style,
    refuse_inside_styles,
    run,
    training,
)
from scriptvit.errors import InputError
from scriptvit.htr.cli import app as htr
from scriptvit.intake import read_style
from scriptvit.intake.crops import crop_sheet
from scriptvit.metrics.backbones import Backbones
from scriptvit.metrics.evaluation import FORMAT, GROUPS
from scriptvit.metrics.evaluation import evaluate as score
from scriptvit.scribe import load
from scriptvit.storage.files import read_text, save_generated
from scriptvit.synthetic.run import synthesize as write_set
from scriptvit.train.adapt import adapt as fine_tune
from scriptvit.train.recipe import Recipe
from scriptvit.train.run import train as run_training

app = new_app("Write any text in the hand of five word images; train and score the generator; read rare scripts.")
app.add_typer(htr, name="htr")
DataOption = Annotated[
    list[Path], typer.Option(help="IAM, parquet, CSV, TSV, or folders with transcriptions.json. Can be repeated.")
]


@app.command()
def write(
    out: Annotated[Path, typer.Option(help="The PNG or PDF to write.")],
    text: Annotated[str | None, typer.Option(help="What to write.")] = None,
    text_file: Annotated[Path | None, typer.Option(help="A UTF-8 file with the text.")] = None,
    style: StyleOption = None,
    page: Annotated[
        str | None, typer.Option(help="fit, a4, letter, or mm as 150x100. Default: fit; a4 in a PDF.")
    ] = None,
    ink: Annotated[
        str | None, typer.Option(help="A colour, such as navy or #1a2b8c. Default: that of the style.")
    ] = None,
    scale: Annotated[float, typer.Option(help="The size of the writing.")] = 1.0,
    transparent: Annotated[bool, typer.Option("--transparent", help="Leave the paper out.")] = False,
    variation: Annotated[float, typer.Option(help="How much a repeated word differs; more is less neat.")] = 1.0,
    margin: Annotated[float | None, typer.Option(help="In mm. Default: 9% of the page's shorter side.")] = None,
    line_spacing: Annotated[float, typer.Option(help="A factor on the distance between lines.")] = 1.0,
    word_spacing: Annotated[float, typer.Option(help="A factor on the space between words.")] = 1.0,
    boxes: Annotated[bool, typer.Option("--boxes", help="Save the words' boxes beside the page.")] = False,
    seed: SeedOption = 0,
    references: Annotated[int | None, typer.Option(help="How many style words to use. Default: all typical.")] = None,
    crops: CropsOption = None,
    kind: KindOption = "auto",
    checkpoint: CheckpointOption = None,
    device: DeviceOption = None,
) -> None:
    """Write a text in a given hand, as lines and pages."""
    refuse_inside_style(out.parent, style)
    if (text is None) == (text_file is None):
        raise InputError("Give the text once: with --text, or with --text-file.")
    text = read_text(text_file) if text_file else str(text)
    scribe = load(checkpoint, device)
    choice = scribe.read(style or None, references, kind, numbers(crops, "--crops") or ())
    settings: dict = {"ink": ink, "scale": scale, "transparent": transparent, "variation": variation, "seed": seed}
    settings |= {"margin": margin, "line_spacing": line_spacing, "word_spacing": word_spacing}
    written = scribe.save(choice, text, out, boxes, **settings, **({"size": page} if page else {}))
    print(*map(printable, (choice.summary, *choice.notes, f"Wrote {', '.join(map(str, written))}")), sep="\n")


@app.command("crops")
def show_crops(
    style: StyleOption = None,
    out: Annotated[Path, typer.Option(help="The PNG to write.")] = Path("crops.png"),
    references: ReferencesOption = None,
    kind: KindOption = "auto",
) -> None:
    """Show every word that is found in a style, with the number that --crops takes."""
    refuse_inside_style(out.parent, style)
    choice = read_style(style or None, references, kind=kind)
    save_generated(crop_sheet(choice), out, {"Software": "scriptvit"})
    for note in choice.notes:
        print(printable(note))
    print(printable(f"Wrote {out}: {choice.offered} words. Chosen: --crops {','.join(map(str, choice.numbers))}"))


@app.command()
def synthesize(
    styles: StylesOption,
    texts: Annotated[Path, typer.Option(help="A text file. Each line becomes one image for each writer.")],
    out: Annotated[Path, typer.Option(help="The folder to write. If it holds this job, the work goes on.")],
    format: Annotated[
        str, typer.Option(help="folders (with transcriptions.json), parquet, or pairs (.gt.txt).")
    ] = "folders",
    words: Annotated[bool, typer.Option("--words", help="Make an image of each word, not of each line.")] = False,
    seed: SeedOption = 0,
    checkpoint: CheckpointOption = None,
    device: DeviceOption = None,
) -> None:
    """Write every text in every hand, labelled, for training recognisers."""
    refuse_inside_styles(out, styles)
    keep_freed_memory()
    write_set(styles, read_text(texts).splitlines(), out, format, words, seed, checkpoint, device, quiet=False)


@app.command()
def adapt(
    data: DataOption,
    out: Annotated[Path, typer.Option(help="The checkpoint to write.")],
    steps: Annotated[int | None, typer.Option(min=1, help="Default: 120.")] = None,
    seed: SeedOption = 0,
    checkpoint: CheckpointOption = None,
    device: DeviceOption = None,
) -> None:
    """Fine-tune on a few dozen transcribed words by one writer."""
    keep_freed_memory()
    print(printable(str(fine_tune(data, out, checkpoint, steps, seed, device, quiet=False))))


@app.command()
def train(
    data: DataOption,
    out: Annotated[Path, typer.Option(help="The run's folder. If it holds this run, training goes on.")],
    recipe: Annotated[str, typer.Option(help="small, compact, paper, or a TOML file.")] = "small",
    val: Annotated[list[Path] | None, typer.Option(help="Validation data. Default: some of the writers.")] = None,
    init: Annotated[Path | None, typer.Option(help="Start from this checkpoint.")] = None,
    minutes: MinutesOption = None,
    steps: StepsOption = None,
    batch: Annotated[int | None, typer.Option(help="The size of a step for each process.")] = None,
    pretrained: Annotated[
        str | None, typer.Option(help="For paper: timm's ViT-S, by name or as a file; '' for none.")
    ] = None,
    named_symbols: Annotated[bool, typer.Option("--named-symbols", help="Texts are names between spaces.")] = False,
    terms: Annotated[str | None, typer.Option(help="Terms of use to store in the checkpoint.")] = None,
    seed: SeedOption = 0,
    device: DeviceOption = None,
) -> None:
    """Train the generator on transcribed words."""
    changes: dict = {name: value for name, value in (("batch", batch), ("pretrained", pretrained)) if value is not None}
    if minutes is not None or steps is not None:
        changes |= {"minutes": minutes or 0, "steps": steps or 0, "epochs": 0}
    settings = replace(Recipe.load(recipe), **changes)
    options: dict = {"init": init, "seed": seed, "named_symbols": named_symbols, "terms": terms, "device": device}
    keep_freed_memory()
    with training(minutes, steps):
        run_training(data, out, settings, val=val or (), **options)


@app.command()
def evaluate(
    data: DataOption,
    checkpoint: CheckpointOption = None,
    generated: Annotated[Path | None, typer.Option(help="Score this folder of another generator's words.")] = None,
    out: Annotated[Path | None, typer.Option(help="A JSON file to write.")] = None,
    references: Annotated[int, typer.Option(help="How many words of its page each word is written from.")] = 5,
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
    if out:
        FORMAT.check_free(out, [])
    backbones = Backbones(inception, vgg, reader, cache, device)
    groups = only or GROUPS
    scores = score(data, checkpoint, generated, groups, backbones, seed, False, references)
    print_table(scores.rows())
    print(*map(printable, scores.notes), sep="\n")
    if out:
        scores.save(out)
        print(printable(f"Wrote {out}"))


def main() -> None:
    run(app)
