"""Each metric as a comparison of a sample with the real half A. It is run on generated words and on the floor."""

from collections.abc import Callable, Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from scriptvit.metrics.distances import frechet_distance, kernel_distance, squared_mmd
from scriptvit.metrics.intervals import Estimate, bootstrap, jackknife, ratio_of_sums
from scriptvit.metrics.retrieval import embed, retrieval
from scriptvit.metrics.samples import Sample
from scriptvit.metrics.traits import TRAITS, hand_traits

GROUPS_LEFT_OUT, WORDS_READ, LENGTHS_READ = 8, 300, range(3, 13)


def fid_and_kid(sample: Sample, features: np.ndarray, real: Sample, real_features: np.ndarray) -> list[Estimate]:
    """With intervals from leaving out an eighth of the writers in turn."""
    writers = sorted(real.by_writer)
    count = min(GROUPS_LEFT_OUT, len(writers))
    parts = [
        (
            features[~np.isin(sample.writers, writers[n::count])],
            real_features[~np.isin(real.writers, writers[n::count])],
        )
        for n in range(count)
    ]
    parts = [part for part in parts if min(map(len, part)) > 1]
    return [
        jackknife(frechet_distance(features, real_features), [frechet_distance(*part) for part in parts]),
        jackknife(kernel_distance(features, real_features), [1000 * squared_mmd(*part) for part in parts]),
    ]


def hwd(sample: Sample, sums: np.ndarray, real: Sample, real_sums: np.ndarray, writers: Sequence[str]) -> Estimate:
    """`sums` (word, feature + 1) holds the sum of each word's vectors, and their number."""

    def means(words: Sample, values: np.ndarray) -> np.ndarray:
        totals = np.stack([values[words.by_writer[writer]].sum(0) for writer in writers])
        return totals[:, :-1] / totals[:, -1:]

    return bootstrap(np.mean, np.linalg.norm(means(sample, sums) - means(real, real_sums), axis=1))


def to_read(sample: Sample) -> list[int]:
    """The first 300 words of a fit length; a sample's order is already seeded."""
    return [n for n, text in enumerate(sample.texts) if len(text) in LENGTHS_READ and _plain(text)][:WORDS_READ]


def edits(sample: Sample, read: Callable[[list[np.ndarray]], np.ndarray]) -> np.ndarray:
    """(2, word): the edits in each word that is read, and its length. Only letters and digits count."""
    which = to_read(sample)
    pairs = zip((_plain(sample.texts[n]) for n in which), map(_plain, read([sample.words[n] for n in which])))
    return np.array([(Levenshtein.distance(truth, guess), len(truth)) for truth, guess in pairs]).T


def cer_gap(fake: np.ndarray, real: np.ndarray) -> Estimate:
    """Delta CER from two results of `edits`. If they are of the same texts, words are resampled in pairs."""
    count = min(fake.shape[1], real.shape[1])
    signed = bootstrap(lambda a, b, c, d: ratio_of_sums(a, b) - ratio_of_sums(c, d), *fake[:, :count], *real[:, :count])
    ends = abs(signed.low), abs(signed.high)
    return Estimate(
        abs(ratio_of_sums(*fake) - ratio_of_sums(*real)), 0.0 if signed.low * signed.high < 0 else min(ends), max(ends)
    )


def _plain(text: Sequence[str]) -> str:
    return "".join(character for character in "".join(text) if character.isalnum())


def traits_by_writer(sample: Sample, writers: Sequence[str]) -> np.ndarray:
    """(trait, writer)"""
    groups = (sample.by_writer[writer] for writer in writers)
    hands = [hand_traits([sample.words[n] for n in own], sum(len(sample.texts[n]) for n in own)) for own in groups]
    return np.array([[hand[trait] for hand in hands] for trait in TRAITS])


def correlation(a: np.ndarray, b: np.ndarray) -> Estimate:
    return bootstrap(lambda x, y: np.corrcoef(x, y)[0, 1], a, b)


def found_share(sample: Sample, gallery: Sample, writers: Sequence[str]) -> Estimate:
    embedded = ([np.stack([embed(s.words[n]) for n in s.by_writer[w]]) for w in writers] for s in (sample, gallery))
    return bootstrap(np.mean, retrieval(*embedded))
