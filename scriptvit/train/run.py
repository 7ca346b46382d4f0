"""Train a generator: from data paths and a recipe to a run folder with `model.pt` in it."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from scriptvit.alphabet import Alphabet
from scriptvit.checkpoint import Checkpoint
from scriptvit.data.corpus import Corpus, load_corpus
from scriptvit.engine.folder import RunFolder
from scriptvit.engine.loop import Loop, Phase, Position
from scriptvit.engine.team import join_team
from scriptvit.errors import InputError
from scriptvit.progress import Reporter
from scriptvit.storage.files import PathLike, generated_png, write_bytes
from scriptvit.train.batches import Batches
from scriptvit.train.joint import Joint
from scriptvit.train.networks import Networks, config_for, load_pretrained_vit
from scriptvit.train.recipe import Recipe
from scriptvit.train.specimen import specimen_sheet, specimen_texts
from scriptvit.train.validation import split_writers, validation_scores
from scriptvit.train.warmup import Critics, Encoder
from scriptvit.train.writing import Writing

OWN_TERMS = "The terms of the data that it was trained on apply."


def train(
    data: Sequence[PathLike],
    out: PathLike,
    recipe: Recipe,
    *,
    val: Sequence[PathLike] = (),
    init: PathLike | None = None,
    seed: int = 0,
    named_symbols: bool = False,
    terms: str | None = None,
    device: str | None = None,
    quiet: bool = False,
) -> Path:
    """Train, or go on with the run that `out` holds. -> the path of the checkpoint.

    Ctrl-C or SIGTERM saves the state and then raises KeyboardInterrupt.
    """
    if recipe.source_weights and len(recipe.source_weights) != len(data):
        raise InputError(f"The recipe has {len(recipe.source_weights)} source_weights: give --data that many times.")
    folder, start = RunFolder(Path(out)), None if init is None else Checkpoint.load(init)
    named = named_symbols or bool(start and start.alphabet.named)
    settings: dict[str, Any] = asdict(recipe) | {"trains": "generator", "seed": seed, "named_symbols": named}
    settings["init"] = folder.start_digest(init)
    folder.check(settings)
    with join_team(device) as team, Reporter(quiet or not team.leads) as reporter:
        corpus = load_corpus(data, named, track=reporter.track)
        known = start.alphabet.symbols if start else ()
        alphabet = Alphabet((*known, *sorted(corpus.symbol_counts().keys() - set(known))), named)
        corpus, held_out = (
            (corpus, load_corpus(val, named, track=reporter.track)) if val else split_writers(corpus, seed)
        )
        settings["data"] = corpus.fingerprint()
        folder.check(settings)
        skipped = corpus.skipped + (held_out.skipped if held_out and val else ())
        config = config_for(recipe, start)
        batches = Batches(corpus, alphabet, config, recipe, team.device)
        reporter.say(
            f"Training {config.name} on {len(corpus):,} words by {len(batches.writer_names)} writers,"
            f" {len(alphabet)} symbols, on {team.size} x {team.device.type}; {len(held_out or ()):,} words validate."
        )
        reporter.skipped(skipped, folder.path / "skipped.txt")

        torch.manual_seed(seed)
        channels = start.critics.get("channels", recipe.critic_channels) if start else recipe.critic_channels
        networks = Networks(config, alphabet, batches.writer_names.tolist(), channels)
        position = folder.resume(networks, reporter) or Position()
        if not position.steps:
            if start:
                networks.start_from(start, recipe)
            elif recipe.pretrained:
                load_pretrained_vit(networks.generator, recipe.pretrained)
            networks.average.load_state_dict(networks.generator.state_dict())
        networks.to(team.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        origin = {
            "made_by": "scriptvit train",
            "recipe": asdict(recipe) | {"pretrained": Path(recipe.pretrained).name},
            "seed": seed,
            "data": [Path(path).resolve().name for path in data],
            "words": len(corpus),
            "writers": len(batches.writer_names),
            "init": start.origin if start else None,
        }
        all_terms = " ".join(dict.fromkeys(filter(None, [start.terms if start else None, terms]))) or OWN_TERMS

        def save(at_leisure: bool) -> None:
            if not team.leads:
                return
            if at_leisure and position.log:
                _report(networks, held_out or corpus, held_out is not None, folder, position)
            done = {"steps": position.steps, "seconds": round(position.seconds)}
            networks.checkpoint(origin | done, all_terms).save(folder.path / "model.pt")
            folder.save_state(networks.state_dict(), position)

        steps = recipe.steps or (
            0 if recipe.minutes else math.ceil(recipe.epochs * len(corpus) / recipe.batch / team.size)
        )
        phases = _phases(recipe, networks, batches)
        loop = Loop(
            phases, team, seed, steps, 60 * recipe.minutes, recipe.mixed_precision, position, save, reporter.show
        )
        folder.run(loop, settings, skipped, reporter)
    return folder.path / "model.pt"


def _phases(recipe: Recipe, networks: Networks, batches: Batches) -> list[Phase]:
    if not recipe.staged:
        return [Joint(networks, batches, 1.0)]
    shares = recipe.critics_share, recipe.encoder_share, 1 - recipe.critics_share - recipe.encoder_share
    return [kind(networks, batches, share) for kind, share in zip((Critics, Encoder, Writing), shares) if share]


def _report(networks: Networks, corpus: Corpus, held_out: bool, folder: RunFolder, position: Position) -> None:
    writing = position.log[-1]["phase"] not in ("critics", "encoder")
    if writing:
        sheet = specimen_sheet(networks.average, corpus, specimen_texts(networks.average, corpus))
        write_bytes(folder.path / "specimen.png", generated_png(sheet))
    if held_out:
        scores = validation_scores(networks, corpus, writing, np.random.default_rng(0))
        position.log.append(
            {"phase": "validation", "step": position.steps, "seconds": round(position.seconds, 1)} | scores
        )
    folder.draw_losses(position.log)
