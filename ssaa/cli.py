"""The `ssaa` command."""

__lazy_modules__ = [
    "scriptvit.engine.team",
    "scriptvit.storage.files",
    "ssaa.audit.run",
    "ssaa.audit.summary",
    "ssaa.explainer",
    "ssaa.explanation",
    "ssaa.lines.explainer",
    "ssaa.lines.storage",
    "ssaa.report.run",
    "ssaa.storage",
]

from datetime import timedelta
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

import ssaa.audit.summary as summary
import ssaa.lines.storage as line_storage
from scriptvit.command import (
    CheckpointOption,
    CropsOption,
    DeviceOption,
    KindOption,
    ReferencesOption,
    SeedOption,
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
)
from scriptvit.engine.team import join_team
from scriptvit.errors import InputError
from scriptvit.storage.files import read_text
from ssaa.audit.run import run_audit
from ssaa.explainer import Explainer
from ssaa.explanation import Explanation
from ssaa.lines.explainer import LineExplainer
from ssaa.report.run import run_report
from ssaa.settings import LINE_METHODS, METHODS, Settings
from ssaa.storage import FILES, FORMAT, RECORD, save_all

MOST_WORDS, ROWS_SHOWN = 200, 5
app = new_app("See which pen strokes a handwriting generator drew on, and test whether that picture is true.")
AdapterOption = Annotated[str | None, typer.Option(help="module:function that makes another model.")]
MethodsOption = Annotated[list[str] | None, typer.Option(help=f"{', '.join(METHODS)}. Repeat it to compare.")]
LayerOption = Annotated[int, typer.Option(help="The decoder layer, from 0; -1 is the last.")]
HeadsOption = Annotated[str | None, typer.Option(help="Heads, such as 0,3. Default: all.")]
SymbolsOption = Annotated[str | None, typer.Option(help="Positions in the word, such as 0,3. Default: all.")]
PercentileOption = Annotated[float, typer.Option(help="Ink above this percentile of the scores is salient.")]
AreaOption = Annotated[float, typer.Option(help="The smallest stroke, in the pixels that the model sees.")]
CountOption = Annotated[int, typer.Option(help="The most strokes that one image keeps.")]
ScaleOption = Annotated[bool, typer.Option("--scale-each-image", help="Scale each image to [0, 1], as the paper does.")]
TextsOption = Annotated[Path, typer.Option(help="A text file. Each word of each line is explained.")]
Repeated = list[str] | None


@app.command()
def explain(
    text: Annotated[str | None, typer.Option(help="What to write. Each word gets its own explanation.")] = None,
    style: StyleOption = None,
    image: Annotated[Path | None, typer.Option(help="A line for a reader's --checkpoint, in place of --text.")] = None,
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("ssaa-out"),
    method: MethodsOption = None,
    by_symbol: Annotated[bool, typer.Option("--by-symbol", help="Also write symbols.png, a row a symbol.")] = False,
    photo: Annotated[bool, typer.Option("--photo", help="Also write photo.png, which shows your whole page.")] = False,
    layer: LayerOption = Settings.layer,
    heads: HeadsOption = None,
    symbols: SymbolsOption = None,
    target: Annotated[str | None, typer.Option(help="projection or change, for a method that has one.")] = None,
    percentile: PercentileOption = Settings.percentile,
    min_area: AreaOption = Settings.min_area,
    strokes_per_image: CountOption = Settings.strokes_per_image,
    scale_each_image: ScaleOption = False,
    references: ReferencesOption = None,
    crops: CropsOption = None,
    kind: KindOption = "auto",
    checkpoint: CheckpointOption = None,
    adapter: AdapterOption = None,
    device: DeviceOption = None,
) -> None:
    """Write a text and show which strokes of the style it drew on; or read a line, and show each symbol's."""
    refuse_inside_style(out, style)
    drawing = percentile, min_area, strokes_per_image, scale_each_image
    first, *others = (
        Settings(name, layer, numbers(heads, "--heads"), numbers(symbols, "--symbols"), target, *drawing)
        for name in dict.fromkeys(method or [LINE_METHODS[0] if image else Settings.method])
    )
    if image and checkpoint and not (text or style or adapter or others or photo):
        return _explain_line(checkpoint, image, out, first, kind, device)
    if image or text is None:
        raise InputError("Give --text; or, for a reader, its --checkpoint and an --image, with at most one --method.")
    further = ["symbols.png"] * by_symbol + ["photo.png"] * photo
    FORMAT.check_free(out / RECORD, [*FILES, *further])
    explainer = Explainer.load(checkpoint, device, adapter)
    if len(words := explainer.split(text)) > MOST_WORDS:
        raise InputError(f"The text has {len(words)} words and the limit is {MOST_WORDS}: explain it in parts.")
    choice = explainer.read(style or None, references, None, kind, numbers(crops, "--crops") or ())
    if photo and not any(word.photo for word in choice.words):
        raise InputError("The style is single words, so there is no photo to draw on: leave out --photo.")
    results = [
        row
        for result in explainer.explain_many(choice, words, **vars(first))
        for row in (result, *(result.with_settings(method=other.method) for other in others))
    ]
    save_all(results, out, by_symbol, photo)
    print(*map(printable, (choice.summary, *choice.notes)), sep="\n")
    for result in results:
        _print_strokes(result)
    print(printable(f"Wrote {', '.join([*FILES, RECORD, *further])} to {out}"))


@app.command()
def what_if(
    text: Annotated[str, typer.Option(help="One word.")],
    style: StyleOption = None,
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("ssaa-what-if"),
    erase_stroke: Annotated[list[int] | None, typer.Option(help="A stroke's rank, as explain gives it.")] = None,
    erase_image: Annotated[Repeated, typer.Option(help="A reference, by file name or number.")] = None,
    erase_region: Annotated[Repeated, typer.Option(help="IMAGE=top,left,bottom,right or IMAGE=mask.png")] = None,
    swap: Annotated[Repeated, typer.Option(help="IMAGE=other.png")] = None,
    head_off: Annotated[Repeated, typer.Option(help="LAYER,HEAD")] = None,
    method: Annotated[str, typer.Option(help="The method that ranks the strokes.")] = Settings.method,
    layer: LayerOption = Settings.layer,
    heads: HeadsOption = None,
    symbols: SymbolsOption = None,
    percentile: PercentileOption = Settings.percentile,
    min_area: AreaOption = Settings.min_area,
    strokes_per_image: CountOption = Settings.strokes_per_image,
    scale_each_image: ScaleOption = False,
    references: ReferencesOption = None,
    crops: CropsOption = None,
    kind: KindOption = "auto",
    checkpoint: CheckpointOption = None,
    adapter: AdapterOption = None,
    device: DeviceOption = None,
) -> None:
    """Erase, swap or switch off something, and see the word before and after. Each change can be repeated."""
    refuse_inside_style(out, style)
    drawing = percentile, min_area, strokes_per_image, scale_each_image
    settings = Settings(method, layer, numbers(heads, "--heads"), numbers(symbols, "--symbols"), None, *drawing)
    silenced: list = [numbers(pair, "--head-off", 2) for pair in head_off or ()]
    explainer = Explainer.load(checkpoint, device, adapter)
    choice = explainer.read(style or None, references, None, kind, numbers(crops, "--crops") or ())
    for note in choice.notes:
        print(printable(note))
    result = explainer.explain(choice, text, **vars(settings))
    regions: dict = {
        image: numbers(value, "--erase-region", 4) if "," in value and not Path(value).exists() else Path(value)
        for image, value in _by_image(result, erase_region, "--erase-region").items()
    }
    images = [_image(result, name) for name in erase_image or ()]
    outcome = result.what_if(erase_stroke or (), images, regions, _by_image(result, swap, "--swap"), silenced)
    outcome.save(out)
    print(printable(repr(outcome)), printable(f"Wrote figure.png, the three words and their record to {out}"), sep="\n")


@app.command()
def audit(
    styles: StylesOption,
    texts: TextsOption,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    method: Annotated[Repeated, typer.Option(help="Repeatable. Default: all but the two slow ones.")] = None,
    writers: Annotated[int | None, typer.Option(min=1, help="Use only this many writers, chosen by the seed.")] = None,
    seed: SeedOption = 0,
    checkpoint: CheckpointOption = None,
    adapter: AdapterOption = None,
    device: DeviceOption = None,
) -> None:
    """Test how far each method's maps can be trusted, over writers and texts."""
    summary.FORMAT.check_free(out / summary.RECORD, summary.FILES)
    refuse_inside_styles(out, styles)
    lines = read_text(texts).splitlines()
    result = run_audit(Explainer.load(checkpoint, device, adapter), styles, lines, method, writers, seed, quiet=False)
    result.save(out)
    print_table(result.rows())
    print(*map(printable, result.notes()), sep="\n")
    print(printable(f"Wrote {', '.join([*summary.FILES, summary.RECORD])} to {out}"))


@app.command()
def report(
    styles: StylesOption,
    texts: TextsOption,
    out: Annotated[Path, typer.Option(help="The folder to write. If it holds this report, the work goes on.")],
    evidence: Annotated[int, typer.Option(min=0, help="How many explanations are tested.")] = 50,
    method: Annotated[str, typer.Option(help=", ".join(METHODS))] = Settings.method,
    layer: LayerOption = Settings.layer,
    heads: HeadsOption = None,
    percentile: PercentileOption = Settings.percentile,
    min_area: AreaOption = Settings.min_area,
    strokes_per_image: CountOption = Settings.strokes_per_image,
    scale_each_image: ScaleOption = False,
    references: ReferencesOption = None,
    seed: SeedOption = 0,
    checkpoint: CheckpointOption = None,
    adapter: AdapterOption = None,
    device: DeviceOption = None,
) -> None:
    """Explain every writer by every text, into tables and one HTML file."""
    refuse_inside_styles(out, styles)
    drawing = percentile, min_area, strokes_per_image, scale_each_image
    settings = Settings(method, layer, numbers(heads, "--heads"), None, None, *drawing)
    keep_freed_memory()
    lines = read_text(texts).split("\n")
    with join_team(device, timedelta(days=1)) as team:
        explainer = Explainer.load(checkpoint, str(team.device), adapter)
        done = run_report(explainer, styles, lines, out, settings, evidence, references, seed, quiet=False, team=team)
    if done:
        problems = f"; {len(done.problems):,} inputs were left out, and it lists them" if done.problems else ""
        print(printable(f"Wrote {done.about['explanations']:,} explanations. Open {out / 'report.html'}{problems}."))


@app.command()
def dashboard(
    checkpoint: CheckpointOption = None,
    styles: Annotated[Path | None, typer.Option(help="Writers to pick from.")] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: the first free one from 8501.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    adapter: AdapterOption = None,
    device: DeviceOption = None,
) -> None:
    """Inspect strokes in a browser, on this machine only."""
    server = import_module("ssaa.dashboard.server")  # it is built on ssaa, so ssaa knows it by name only
    server.serve(server.prepare(checkpoint, adapter, device, styles), port, browser)


def _explain_line(checkpoint: Path, image: Path, out: Path, settings: Settings, kind: str, device: str | None) -> None:
    keep_freed_memory()
    line_storage.FORMAT.check_free(out / line_storage.RECORD, line_storage.FILES)
    result = LineExplainer.load(checkpoint, device).explain(image, kind=kind, **vars(settings))
    result.save(out)
    tested = [one for one in result.explained if one.evidence and one.evidence.supported]
    print(printable(f"Read as: {result.text}"))
    print(f"For {len(tested)} of {len(result.explained)} symbols, erasing the strokes does more than random ink does.")
    print(printable(f"Wrote {', '.join([*line_storage.FILES, line_storage.RECORD])} to {out}"))


def _image(result: "Explanation", typed: str) -> int:
    names = [word.name for word in result.references.words]
    if names.count(Path(typed).name) == 1:
        return names.index(Path(typed).name)
    if not typed.isdecimal():
        known = ", ".join(f"{number} ({name})" for number, name in enumerate(names))
        raise InputError(f"{typed} does not name one of the references: give one of {known}.")
    return int(typed)


def _by_image(result: "Explanation", pairs: Repeated, option: str) -> dict[int, str]:
    if not all("=" in pair for pair in pairs or ()):
        raise InputError(f"{option} lacks an =: give the reference, =, and then the rest.")
    found = {_image(result, pair.partition("=")[0]): pair.partition("=")[2] for pair in pairs or ()}
    if len(found) < len(pairs or ()):
        raise InputError(f"{option} names one reference twice: name each once.")
    return found


def _print_strokes(result: "Explanation") -> None:
    print("\n" + printable(f"“{result.text}”, by {result.settings.method}:"))
    rows = [
        [
            s["rank"],
            s["name"],
            f"{s['share']:.1%}",
            s["symbols"],
            s["letter"],
            "{top},{left},{bottom},{right}".format(**s),
        ]
        for s in result.strokes.head(ROWS_SHOWN).to_dict("records")
    ]
    print_table([["rank", "image", "share", "drawn on by", "lies in", "top,left,bottom,right"], *rows])
    print(result.evidence)


def main() -> None:
    run(app)
