"""Explain every writer by every text."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict
from functools import lru_cache

import numpy as np

from scriptvit.engine.team import Team
from scriptvit.errors import InputError
from scriptvit.model.protocol import device_of
from scriptvit.progress import Reporter
from scriptvit.storage.files import PathLike
from scriptvit.storage.job import JobFolder
from ssaa.explainer import Explainer
from ssaa.report.folder import REPORT, Report, finish_report
from ssaa.report.part import Job, Part
from ssaa.settings import Settings
from ssaa.texts import numbered_words
from ssaa.writers import Writers

WORDS_A_PART, PICTURED, MOST_EXPLANATIONS = 256, 200, 1_000_000


def run_report(
    explainer: Explainer,
    styles: PathLike,
    texts: Iterable[str],
    out: PathLike,
    settings: Settings | None = None,
    evidence: int = 50,
    references: int | None = None,
    seed: int = 0,
    quiet: bool = True,
    team: Team | None = None,
) -> Report | None:
    """Write a report, or go on with the one in `out`. A seeded sample of `evidence` explanations is tested.

    The processes of a `team` share the work; the first returns the report and the others None.
    """
    team, settings = team or Team(device_of(explainer.model)), settings or Settings()
    (words, unwritable), writers = numbered_words(explainer, texts), Writers(styles)
    if (total := len(writers.names) * len(words)) > MOST_EXPLANATIONS:
        raise InputError(f"That is {total:,} explanations and the limit is {MOST_EXPLANATIONS:,}: split the texts.")
    explainer.explain(None, min((text for _, text in words), key=len), references, **vars(settings))  # fail early
    asked = asdict(settings) | {"evidence": min(evidence, total), "references": references, "seed": seed}
    asked |= {"model": explainer.about.get("sha256", explainer.about), "styles": writers.fingerprint()}
    asked["texts"] = hashlib.sha256(repr(words).encode()).hexdigest()
    sample = np.random.default_rng(seed).permutation(total)
    tested, pictured = set(sample[:evidence].tolist()), set(sample[: max(evidence, PICTURED)].tolist())
    pieces = [(writer, start) for writer in range(len(writers.names)) for start in range(0, len(words), WORDS_A_PART)]
    style_of = lru_cache(1)(lambda name: writers.style(name, explainer, references))
    with JobFolder(out, REPORT) as folder, Reporter(quiet or not team.leads) as reporter:
        folder.check(asked)
        team.lead(lambda: folder.begin(asked))
        mine = team.share(len(pieces), folder.is_done)
        for finished, number in enumerate(mine):
            (writer, start), name = pieces[number], writers.names[pieces[number][0]]
            (style, problems), first = style_of(name), writer * len(words) + start
            some = words[start : start + WORDS_A_PART] if style else []
            jobs = [Job(n, line, text, n in tested, n in pictured) for n, (line, text) in enumerate(some, first)]
            results = explainer.explain_many(style, [job.text for job in jobs], **vars(settings)) if style else ()
            shown = reporter.along(
                zip(jobs, results), "Explaining", finished / len(mine), 1 / len(mine) / max(1, len(jobs))
            )
            Part(folder.shard(number)).write(name, shown, problems if start == 0 else [])
        team.most(0)
        if not team.leads:
            return None
        reporter.show("Writing the tables", 1)
        return finish_report(folder, asked, len(pieces), explainer.about, [*unwritable, *writers.problems])
