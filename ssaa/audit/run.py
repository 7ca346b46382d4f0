"""Run every test on every method, writer and text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from scriptvit.alphabet import Symbols, to_symbols
from scriptvit.data.corpus import Corpus, load_corpus
from scriptvit.errors import InputError
from scriptvit.intake import Word
from scriptvit.intake.sources import REFERENCES
from scriptvit.intake.word import rescale
from scriptvit.model.protocol import HandwritingModel, ShowsMixing
from scriptvit.model.running import encode_references, widest_word
from scriptvit.progress import Reporter
from scriptvit.storage.files import PathLike
from ssaa.audit import faithfulness, sanity
from ssaa.audit.faithfulness import Chance, rank_correlation
from ssaa.audit.summary import BASELINE, Audit, Measures
from ssaa.case import Case, write_cases
from ssaa.explainer import Explainer
from ssaa.methods import BY_NAME, Method
from ssaa.settings import Settings
from ssaa.texts import numbered_words
from ssaa.whereabouts import Patches, Whereabouts

SLOW, MOST_CASES = ("integrated-gradients", "ablation"), 100_000


def run_audit(
    explainer: Explainer,
    styles: PathLike,
    texts: Iterable[str],
    methods: Sequence[str] | Mapping[str, Method] | None = None,
    writers: int | None = None,
    seed: int = 0,
    quiet: bool = True,
) -> Audit:
    """Audit `methods`, which are names or your own functions by name, on every writer by every word of `texts`."""
    model, chosen = explainer.model, _methods(explainer.model, methods)
    numbered, skipped = numbered_words(explainer, texts)
    words = list(dict.fromkeys(model.alphabet.words(text)[0] for _, text in numbered))
    with Reporter(quiet) as reporter:
        corpus = load_corpus([styles], model.alphabet.named, need_text=False, track=reporter.track)
        groups = list(corpus.groups(corpus.writers).items())
        groups = [groups[n] for n in sorted(np.random.default_rng(seed).permutation(len(groups))[:writers])]
        if len(groups) * len(words) > MOST_CASES:
            raise InputError(
                f"{len(groups)} writers by {len(words)} words is over {MOST_CASES:,}: use fewer of either."
            )
        measures: dict[str, Measures] = {writer: {} for writer, _ in groups}
        jobs = [(number, turn) for number in range(len(groups)) for turn in range(len(words))]
        for number, turn in reporter.track(jobs, "Auditing"):
            (writer, own), rng = groups[number], np.random.default_rng([seed, number, turn])
            shown = draw_references(model, corpus, own, rng, unlike=words[turn])
            case = _write(model, shown, words[turn])
            found = _measure(case, chosen, rng, randomise=turn == number % len(words))
            found |= _planted(model, draw_references(model, corpus, own, rng), chosen, rng)
            for key, value in found.items():
                measures[writer].setdefault(key, []).append(value)
    about = {"model": explainer.about, "seed": seed, "texts": [model.alphabet.join(word) for word in words]}
    return Audit.of(measures, list(chosen), about, [*skipped, *corpus.skipped])


def draw_references(
    model: HandwritingModel, corpus: Corpus, among: np.ndarray, rng: np.random.Generator, unlike: Symbols | None = None
) -> list[Word]:
    """Five random words from one page of these, of three symbols or more where it can, and none that says `unlike`."""
    page = rng.permutation(among[corpus.pages[among] == corpus.pages[rng.choice(among)]])
    chosen = sorted(page, key=lambda word: (corpus.texts[word] == unlike, 0 < len(corpus.texts[word]) < 3))
    words = []
    for number in chosen[:REFERENCES]:
        source = corpus.source(number)
        pixels = rescale(source, model.height, max(1, source.shape[1] * model.height // len(source)))
        words += Word(str(number), pixels, source, text=model.alphabet.join(corpus.texts[number])).split(
            widest_word(model)
        )
    return words


def _methods(model: HandwritingModel, methods: Sequence[str] | Mapping[str, Method] | None) -> Mapping[str, Method]:
    if isinstance(methods, Mapping):
        return methods
    usable = [name for name in BY_NAME if name not in SLOW and (name != "rollout" or isinstance(model, ShowsMixing))]
    if unknown := next((repr(name) for name in methods or () if name not in BY_NAME), None):
        raise InputError(f"{unknown} is not a method for generators: give one of {', '.join(BY_NAME)}.")
    return {name: BY_NAME[name] for name in methods or usable}


def _write(model: HandwritingModel, words: Sequence[Word], text: Symbols) -> Case:
    return next(write_cases(model, encode_references(model, words), [text], Settings()))


def _measure(case: Case, methods: Mapping[str, Method], rng: np.random.Generator, randomise: bool) -> dict:
    """One case's measures, by (method, test, ...). Weights are randomised for one of each writer's cases."""
    chance, maps = Chance.of(case, rng), {name: method(case) for name, method in methods.items()}
    patches = Patches.of(case.style.words, case.style.shape[1:], case.model.patch, case.model.alphabet.named)
    went = Whereabouts.of(case.attention, case.symbols, patches)
    found: dict = {
        ("random", "curves"): chance.curves,
        ("", "places"): went.places,
        ("", "entropy"): went.entropy,
        ("", "same"): went.same.sum(2),
        ("", "same by chance"): went.same_by_chance.sum(),
    }
    for name, scores in (maps | {BASELINE: faithfulness.darkest_first(case)}).items():
        found[name, "curves"], found[name, "subsets"] = faithfulness.curves(case, scores), chance.predicted_by(scores)

    def compare(other: Case, test: tuple[str, str], restore: Method | None = None) -> None:
        for name, method in methods.items():
            scores = restore(method(other)) if restore else method(other)  # type: ignore[arg-type]
            found[name, *test] = rank_correlation(maps[name][case.inked], scores[case.inked])

    for how, (ink, restore) in sanity.disturbed(case, rng).items():
        compare(case.with_ink(ink), ("stability", how), restore)
    for layer, broken in sanity.randomised(case.model, int(rng.integers(2**31))) if randomise else ():
        compare(replace(case, model=broken).with_ink(case.style.ink), ("randomised", layer))
    return found


def _planted(
    model: HandwritingModel, words: list[Word], methods: Mapping[str, Method], rng: np.random.Generator
) -> dict:
    """Write the text of one of the references. It is picked at random, so a map blind to the text scores chance."""
    texts = [to_symbols(word.text, model.alphabet.named) for word in words]
    usable = [n for n, text in enumerate(texts) if text and set(text) <= set(model.alphabet.symbols)]
    if not usable or len(set(texts)) < 2:
        return {}
    case = _write(model, words, text := texts[rng.choice(usable)])
    tops = {name: int(method(case).sum((1, 2)).argmax()) for name, method in methods.items()}
    found = {(name, "planted"): float(texts[top] == text) for name, top in tops.items()}
    return found | {("random", "planted"): texts.count(text) / len(texts)}
