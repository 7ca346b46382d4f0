"""Train a generator: from data paths and a recipe to a run folder with `model.pt` in it."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from scriptvit.alphabet import Alphabet, to_symbols
from scriptvit.checkpoint import Checkpoint
from scriptvit.data.corpus import Corpus, load_corpus
from scriptvit.data.rows import DATA_RULES
from scriptvit.engine.folder import RunFolder
from scriptvit.engine.loop import Budget, Phase
from scriptvit.engine.run import Run, open_run
from scriptvit.errors import InputError
from scriptvit.model.config import CONFIGS, Config, FlowConfig
from scriptvit.storage.files import PathLike, generated_png, write_bytes
from scriptvit.train.batches import Batches
from scriptvit.train.letters import Letters
from scriptvit.train.mending import Mending
from scriptvit.train.networks import FlowNetworks
from scriptvit.train.paper import Joint
from scriptvit.train.paper_networks import PaperNetworks
from scriptvit.train.pen import Inking
from scriptvit.train.phases import Course, Recognising
from scriptvit.train.recipe import Recipe
from scriptvit.train.specimen import specimen_sheet, specimen_texts
from scriptvit.train.validation import split_writers, validation_scores
from scriptvit.train.writer import Encoding, Writing

OWN_TERMS = "The terms of the data that it was trained on apply."
PHASES = {phase.name: phase for phase in (Recognising, Letters, Encoding, Writing, Inking, Mending)}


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
    start = None if init is None else Checkpoint.load(init)
    named, config = named_symbols or bool(start and start.alphabet.named), _config(recipe, start)
    settings = recipe.settings | {"trains": "generator", "seed": seed, "named_symbols": named}
    settings["data_rules"] = rules = (folder := RunFolder(out)).data_rules(DATA_RULES)
    if folder.record().get("settings", {}).get("staged"):
        raise InputError(
            f"{out} is a run of the staged recipe, which is gone. Its model.pt still writes:"
            " give that as --init, with another --out, to train on from it."
        )
    with open_run(out, settings, init, device, quiet) as run:
        corpus = load_corpus(data, named, track=run.reporter.track, training=True, rules=rules)
        known, extra = start.alphabet.symbols if start else (), to_symbols(recipe.extra_symbols, named)
        alphabet = Alphabet((*known, *sorted({*corpus.symbol_counts(), *extra} - set(known))), named)
        corpus, held_out = (
            (corpus, load_corpus(val, named, track=run.reporter.track)) if val else split_writers(corpus, seed)
        )
        writers = np.unique(corpus.writers).tolist()
        run.use_data(
            corpus.fingerprint(),
            f"Training {config.name} on {len(corpus):,} words by {len(writers)} writers, with {len(alphabet)} symbols;"
            f" {len(held_out or ()):,} words validate.",
            corpus.skipped + (held_out.skipped if held_out and val else ()),
        )
        held_out = held_out and held_out.subset(
            np.array([alphabet.index.keys() >= set(text) for text in held_out.texts])
        )
        channels = start.critics.get("channels", recipe.critic_channels) if start else recipe.critic_channels
        networks: FlowNetworks | PaperNetworks
        phases: list[Phase]
        if isinstance(config, FlowConfig):
            networks = FlowNetworks(config, alphabet, channels)
            course = Course(networks, recipe, corpus, held_out, run.reporter.say)
            phases = [PHASES[name](course, share) for name, share in recipe.shares.items()]
        else:
            networks = PaperNetworks(config, alphabet, writers, channels)
            phases = [Joint(networks, Batches(corpus, alphabet, recipe, run.team.device, balanced=False))]
        if not run.resume(networks):
            networks.start_from(start, recipe.pretrained)
        origin = {
            "made_by": "scriptvit train",
            "recipe": asdict(recipe) | {"pretrained": Path(recipe.pretrained).name},
            "seed": seed,
            "data": [Path(path).resolve().name for path in data],
            "words": len(corpus),
            "writers": len(writers),
            "init": start.origin if start else None,
        }
        all_terms = " ".join(dict.fromkeys(filter(None, [start.terms if start else None, terms]))) or OWN_TERMS

        def save_model(path: Path, done: dict[str, Any], at_leisure: bool) -> None:
            networks.checkpoint(origin | done, all_terms).save(path)
            if at_leisure and run.position.log:
                writing = phases[min(run.position.phase, len(phases) - 1)].name in ("writer", "pen", "mending", "joint")
                _report(run, networks, held_out or corpus, bool(held_out), writing)

        by_epochs = 0 if recipe.minutes else math.ceil(recipe.epochs * len(corpus) / recipe.batch / run.team.size)
        return run.train(
            networks, phases, Budget(recipe.steps or by_epochs, recipe.minutes, recipe.mixed_precision), save_model
        )


def _config(recipe: Recipe, start: Checkpoint | None) -> Config:
    """The recipe decides the design. A start of that design keeps its own sizes."""
    config = CONFIGS[recipe.model]
    if start is None or type(start.config) is type(config):
        return start.config if start else config
    if isinstance(start.config, FlowConfig):
        raise InputError(f"The recipe {recipe.model} cannot start from a {start.config.name} model: leave --init out.")
    return config


def _report(run: Run, networks: FlowNetworks | PaperNetworks, corpus: Corpus, held_out: bool, writing: bool) -> None:
    if writing:
        sheet = specimen_sheet(networks.average, corpus, specimen_texts(networks.average, corpus))
        write_bytes(run.folder.path / "specimen.png", generated_png(sheet))
    if held_out:
        scores = validation_scores(networks.average, networks.recogniser, corpus, writing)
        run.position.record("validation", scores)
