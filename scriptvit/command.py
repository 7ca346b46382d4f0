"""What the `scriptvit` and `ssaa` commands share. It imports nothing heavy, so that `--help` is quick."""

__lazy_modules__ = ["scriptvit.storage.files"]

import atexit
import ctypes
import gc
import io
import os
import signal
import sys
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

from scriptvit.errors import Diverged, InputError
from scriptvit.storage.files import user_path

GC_THRESHOLD = 500_000  # new objects between collections; importing torch makes a million, and none is garbage

CheckpointOption = Annotated[Path | None, typer.Option(help="A .pt checkpoint. Default: the bundled one.")]
StyleOption = Annotated[
    list[Path] | None,
    typer.Option(help="A photo, scan or PDF of handwriting, or a folder of them. Repeatable. Default: an example."),
]
ReferencesOption = Annotated[int | None, typer.Option(help="How many style words to use. Default: 5.")]
CropsOption = Annotated[str | None, typer.Option(help="Style words by number, such as 3,7,12: see `scriptvit crops`.")]
KindOption = Annotated[
    str, typer.Option("--style-kind", "--kind", help="What each style image is: auto, word, line or page.")
]
StylesOption = Annotated[Path, typer.Option(help="A folder of writers, or anything that `scriptvit train` reads.")]
DeviceOption = Annotated[str | None, typer.Option(help="cpu, cuda, cuda:N or mps. Default: the fastest present.")]
MinutesOption = Annotated[float | None, typer.Option(help="A time budget, in place of the default one.")]
StepsOption = Annotated[int | None, typer.Option(help="A budget of steps, in place of the default one.")]
SeedOption = Annotated[int, typer.Option(min=0, help="Seeds every random choice.")]


class _Command(TyperCommand):
    """A command that refuses a repeated option, where typer would keep its last value, and reads `~` in paths."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                raise InputError(f"{option.opts[0]} is given {times} times and takes one value: give it once.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        ctx.params.update({name: _with_home(value) for name, value in ctx.params.items()})
        return super().invoke(ctx)


def _with_home(value: object) -> object:
    """A shell leaves the `~` of `--out=~/a` as it is. A `~name` that is no user's is a file in the current folder."""
    if isinstance(value, list | tuple):
        return type(value)(map(_with_home, value))
    return user_path(value).absolute() if isinstance(value, Path) and str(value).startswith("~") else value


class _App(typer.Typer):
    def command(self, name: str | None = None, **options: Any) -> Any:
        return super().command(name, cls=_Command, **options)


def new_app(description: str) -> typer.Typer:
    """A group of commands, which prints its help when none of them is named."""
    app = _App(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)

    @app.callback(help=description, invoke_without_command=True)
    def help_when_bare(ctx: typer.Context) -> None:
        if ctx.invoked_subcommand is None:
            print(ctx.get_help())

    return app


@contextmanager
def training(minutes: float | None, steps: int | None) -> Iterator[None]:
    """Check the budget, and turn the ways in which a run stops into exit statuses."""
    if minutes is not None and steps is not None:
        raise InputError("There are two budgets: give --minutes or --steps.")
    try:
        yield
    except Diverged as error:
        raise SystemExit(f"Error: {error}") from error
    except KeyboardInterrupt as stop:
        raise typer.Exit(128 + (stop.args[0] if stop.args else signal.SIGINT)) from stop


def keep_freed_memory() -> None:
    """For long jobs: glibc would hand each batch's tensors back to the system, and fault them in again."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        trim_threshold, mmap_threshold = -1, -3
        mallopt(trim_threshold, 256 << 20)
        mallopt(mmap_threshold, 32 << 20)


def refuse_inside_style(out_folder: Path, style: list[Path] | None) -> None:
    if any(path.is_dir() and path.resolve() == out_folder.resolve() for path in style or ()):
        raise InputError(f"Images written to {out_folder} would join its style next time: choose another --out.")


def refuse_inside_styles(out: Path, styles: Path) -> None:
    if styles.resolve() in (out.resolve(), out.resolve().parent):
        raise InputError(f"{out} would be read as a writer next time: choose an --out that is not in {styles}.")


def numbers(typed: str | None, option: str, count: int | None = None) -> tuple[int, ...] | None:
    if typed is None:
        return None
    try:
        found = tuple(int(part) for part in typed.replace(",", " ").split())
    except ValueError:
        found = ()
    if not found or len(found) != (count or len(found)):
        raise InputError(f"{option} is {typed!r}: give {f'{count} ' if count else ''}whole numbers between commas.")
    return found


def run(app: typer.Typer) -> None:
    """Exit status: 0 done, 2 a wrong call or unusable input, 128 + the number of a signal that stopped it, 1 else."""
    # oneDNN compiles a kernel for each shape of word; by default it forgets them faster than they recur.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "16384")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "16384")
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(_skip_last_collection)
    warnings.filterwarnings("ignore", module="PIL")  # of large images and odd tags, which intake judges for itself
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = app(sys.argv[1:], standalone_mode=False)
    except InputError as error:
        status = _fail(str(error), 2)
    except (typer.Abort, KeyboardInterrupt):
        status = 128 + signal.SIGINT
    except typer.TyperException as error:
        status = _fail(f"{error.format_message().rstrip('. ')}. See --help.", 2)
    sys.exit(status)


def _skip_last_collection() -> None:
    """Collecting torch's objects at exit takes over a second. Triton, though, reports as leaks any that are left."""
    if "triton" not in sys.modules:
        gc.freeze()


def _fail(message: str, status: int) -> int:
    print(f"Error: {printable(message)}", file=sys.stderr)
    return status


def printable(text: str) -> str:
    """One line that cannot steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """Plain columns, never wrapped or cut, so that they read the same in a terminal and in a log."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())
