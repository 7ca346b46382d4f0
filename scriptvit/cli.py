"""The `scriptvit` command."""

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
    importing,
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
        str | None, typer.Option(help="A colour, such as navy or #1a2b8c. Default: the writer's grey.")
    ] = None,
    scale: Annotated[float, typer.Option(help="The size of the writing.")] = 1.0,
    transparent: Annotated[bool, typer.Option("--transparent", help="Leave the paper out.")] = False,
    variation: Annotated[float, typer.Option(help="How much a repeated word differs; 0 for not at all.")] = 1.0,
    boxes: Annotated[bool, typer.Option("--boxes", help="Save the words' boxes beside the page.")] = False,
    seed: SeedOption = 0,
    references: ReferencesOption = None,
    crops: CropsOption = None,
    kind: KindOption = "auto",
    checkpoint: CheckpointOption = None,
    device: DeviceOption = None,
) -> None:
    """Write a text in a given hand, as lines and pages."""
    refuse_inside_style(out.parent, style)
    if (text is None) == (text_file is None):
        raise InputError("Give the text once: with --text, or with --text-file.")
    with importing():
        from scriptvit.intake import read_style
        from scriptvit.scribe import load
        from scriptvit.storage.files import read_text

    text = read_text(text_file) if text_file else str(text)
    choice = read_style(style or None, references, kind=kind, crops=numbers(crops, "--crops") or ())
    settings: dict = {"ink": ink, "scale": scale, "transparent": transparent, "variation": variation, "seed": seed}
    written = load(checkpoint, device).save(choice, text, out, boxes, **settings, **({"size": page} if page else {}))
    print(printable(str(choice)), printable(f"Wrote {', '.join(map(str, written))}"), sep="\n")


@app.command("crops")
def show_crops(
    style: StyleOption = None,
    out: Annotated[Path, typer.Option(help="The PNG to write.")] = Path("crops.png"),
    references: ReferencesOption = None,
    kind: KindOption = "auto",
) -> None:
    """Show every word that is found in a style, with the number that --crops takes."""
    refuse_inside_style(out.parent, style)
    from scriptvit.intake import read_style
    from scriptvit.intake.crops import crop_sheet
    from scriptvit.storage.files import save_generated

    choice = read_style(style or None, references, kind=kind)
    save_generated(crop_sheet(choice), out, {"Software": "scriptvit"})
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
    with importing():
        from scriptvit.storage.files import read_text
        from scriptvit.synthetic.run import synthesize

    keep_freed_memory()
    synthesize(styles, read_text(texts).splitlines(), out, format, words, seed, checkpoint, device, quiet=False)


@app.command()
def adapt(
    data: DataOption,
    out: Annotated[Path, typer.Option(help="The checkpoint to write.")],
    steps: Annotated[int | None, typer.Option(min=1, help="Default: 300, or as many as fit in 2.5 minutes.")] = None,
    seed: SeedOption = 0,
    checkpoint: CheckpointOption = None,
    device: DeviceOption = None,
) -> None:
    """Fine-tune on a few dozen transcribed words by one writer."""
    with importing():
        from scriptvit.train.adapt import adapt

    keep_freed_memory()
    print(printable(str(adapt(data, out, checkpoint, steps, seed, device, quiet=False))))


@app.command()
def train(
    data: DataOption,
    out: Annotated[Path, typer.Option(help="The run's folder. If it holds this run, training goes on.")],
    recipe: Annotated[str, typer.Option(help="small, compact, paper, or a TOML file.")] = "small",
    val: Annotated[list[Path] | None, typer.Option(help="Validation data. Default: some of the writers.")] = None,
    init: Annotated[Path | None, typer.Option(help="Start from this checkpoint.")] = None,
    minutes: MinutesOption = None,
    steps: StepsOption = None,
    batch: Annotated[int | None, typer.Option(help="Words a step for each process.")] = None,
    pretrained: Annotated[str | None, typer.Option(help="timm's ViT-S, by name or as a file; '' for none.")] = None,
    named_symbols: Annotated[bool, typer.Option("--named-symbols", help="Texts are names between spaces.")] = False,
    terms: Annotated[str | None, typer.Option(help="Terms of use to store in the checkpoint.")] = None,
    seed: SeedOption = 0,
    device: DeviceOption = None,
) -> None:
    """Train the generator on transcribed words."""
    with importing():
        from scriptvit.train.recipe import Recipe
        from scriptvit.train.run import train

    changes: dict = {name: value for name, value in (("batch", batch), ("pretrained", pretrained)) if value is not None}
    if minutes is not None or steps is not None:
        changes |= {"minutes": minutes or 0, "steps": steps or 0, "epochs": 0}
    settings = replace(Recipe.load(recipe), **changes)
    options: dict = {"init": init, "seed": seed, "named_symbols": named_symbols, "terms": terms, "device": device}
    keep_freed_memory()
    with training(minutes, steps):
        train(data, out, settings, val=val or (), **options)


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
