"""Write every text in every hand."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import lru_cache
from itertools import chain, islice

import numpy as np
import torch
from PIL import Image

from scriptvit.alphabet import SPACE, Symbols, numbered_lines
from scriptvit.checkpoint import Checkpoint, Generator
from scriptvit.data.writers import Writers
from scriptvit.devices import mixed_precision
from scriptvit.engine.team import join_team
from scriptvit.errors import InputError
from scriptvit.intake import Choice, Word
from scriptvit.intake.word import HEIGHT, to_height
from scriptvit.layout.hand import Hand
from scriptvit.layout.line import line_image, set_lines
from scriptvit.layout.page import NEAT, X_HEIGHT
from scriptvit.model.flow_generator import FlowGenerator
from scriptvit.model.running import encode_references, write_words
from scriptvit.progress import Reporter
from scriptvit.storage.files import PathLike, generated_png, user_path
from scriptvit.storage.results import digest
from scriptvit.synthetic.folder import (
    Sample,
    folder_names,
    join_shards,
    read_notes,
    synthesis_folder,
    write_note,
    write_shard,
)
from scriptvit.weights import CHECKPOINT

TEXTS_A_PART, MOST_IMAGES, LONGEST_LINE = 512, 100_000_000, 1000


def synthesize(
    styles: PathLike,
    texts: Iterable[str],
    out: PathLike,
    format: str = "folders",
    words: bool = False,
    seed: int = 0,
    checkpoint: PathLike | None = None,
    device: str | None = None,
    quiet: bool = True,
) -> None:
    """One image for each writer and each line of `texts`, or each of their `words`. A rerun resumes."""
    stored, writers = Checkpoint.load(checkpoint), Writers(styles)
    numbered, problems = numbered_lines(stored.alphabet, texts)
    lines = [[word] for _, line in numbered for word in line] if words else [line for _, line in numbered]
    if max(sum(map(len, line)) for line in lines) > LONGEST_LINE:
        raise InputError(f"A line of the texts has over {LONGEST_LINE} symbols: break it, or give --words.")
    if len(lines) * len(writers.names) > MOST_IMAGES:
        raise InputError(f"That is over {MOST_IMAGES:,} images: split the texts.")
    settings = {"format": format, "seed": seed, "model": digest(user_path(checkpoint or CHECKPOINT))}
    settings |= {"styles": writers.fingerprint(), "texts": hashlib.sha256(repr(lines).encode()).hexdigest()}
    folder, names = synthesis_folder(out, settings), folder_names(writers.names)
    parts = [(writer, start) for writer in range(len(names)) for start in range(0, len(lines), TEXTS_A_PART)]
    as_lines, space = max(map(len, lines)) > 1, f" {SPACE} " if stored.alphabet.named else " "
    with folder, join_team(device, timedelta(days=1)) as team, Reporter(quiet or not team.leads) as reporter:
        team.lead(lambda: folder.begin(settings))
        if "images" in folder.record():
            return reporter.say(f"{out} is complete already.")
        generator = stored.generator(team.device)

        @lru_cache(8)
        def style_of(writer: int) -> Choice | None:
            style, problems = writers.choice(writers.names[writer], generator)
            write_note(folder, writer, style is not None, problems)
            return style

        def write(number: int) -> None:
            writer, start = parts[number]
            if (style := style_of(writer)) is None:
                return
            some, rng = lines[start : start + TEXTS_A_PART], np.random.default_rng([seed, writer, start])
            with mixed_precision(team.device, isinstance(generator, FlowGenerator)):
                images = (_draw_lines if as_lines else _draw_words)(generator, style.words, some, rng)
            samples = [
                Sample(
                    f"{names[writer]}/{n:06}.png",
                    writers.names[writer],
                    space.join(map(stored.alphabet.join, line)),
                    generated_png(Image.fromarray(image), effort=1),
                )
                for n, (line, image) in enumerate(zip(some, images), start)
            ]
            write_shard(folder, format, number, samples)

        _in_threads(write, team.share(len(parts), folder.is_done), reporter)
        team.most(0)
        if team.leads:
            usable, unread = read_notes(folder, len(names))
            problems += [*writers.problems, *unread]
            if not usable:
                raise InputError(f"No writer of {styles} can be read. {unread[0]}")
            images = len(lines) * usable
            record = {"settings": settings, "images": images, "terms": stored.terms, "problems": problems}
            join_shards(folder, len(parts), record)
            reporter.skipped(problems, folder.path / "synthesis.json")
            reporter.say(f"Wrote {images:,} images to {out}.")


def _draw_words(
    model: Generator, style: Sequence[Word], lines: Sequence[list[Symbols]], rng: np.random.Generator
) -> list[np.ndarray]:
    seeds = rng.integers(2**31, size=len(lines)).tolist()
    words = write_words(model, encode_references(model, style), [line[0] for line in lines], seeds)
    return [to_height(word.pixels, HEIGHT) for word in words]


def _draw_lines(
    model: Generator, style: Sequence[Word], lines: Sequence[list[Symbols]], rng: np.random.Generator
) -> list[np.ndarray]:
    hand = Hand(model, style, X_HEIGHT, NEAT)
    words = hand.write(chain.from_iterable(lines), rng)
    return [line_image(next(set_lines(islice(words, len(line)), X_HEIGHT, hand.space, rng, 1)), 4) for line in lines]


def _in_threads(write: Callable[[int], None], parts: list[int], reporter: Reporter) -> None:
    """A part for each core is faster than all cores on each part, and gives the same pixels on any number of them."""
    cores = torch.get_num_threads()
    pool = ThreadPoolExecutor(min(cores, 8), initializer=torch.set_num_threads, initargs=(1,))
    try:
        for _ in reporter.along(pool.map(write, parts), "Writing", 0, 1 / max(1, len(parts))):
            pass
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)
