"""95% intervals, by the bootstrap or the jackknife."""

import warnings

__lazy_modules__ = ["scipy.special"]

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        if np.isnan(self.value):
            return "n/a"
        return f"{self.value:{spec}}" + ("" if np.isnan(self.low) else f" [{self.low:{spec}}, {self.high:{spec}}]")


def bootstrap(statistic: Callable[..., float], *columns: np.ndarray, resamples: int = RESAMPLES) -> Estimate:
    """`statistic` of the columns, with the interval from resampling their rows together. One row gives no interval.

    >>> f"{bootstrap(np.mean, np.arange(100)):.0f}"
    '50 [44, 55]'
    """
    rows = len(columns[0])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a resample may have nothing to measure
        value = float(statistic(*columns))
        if rows < 2:
            return Estimate(value, np.nan, np.nan)
        picks = np.random.default_rng(0).integers(rows, size=(resamples, rows))
        low, high = np.nanpercentile([statistic(*(column[pick] for column in columns)) for pick in picks], [2.5, 97.5])
    return Estimate(value, float(low), float(high))


def jackknife(value: float, partial: Sequence[float]) -> Estimate:
    """An interval about `value`, from the same statistic with each of several groups left out in turn.

    It suits a distance between sets, which the bootstrap's repeated rows would inflate.
    """
    groups = len(partial)
    reach = stdtrit(groups - 1, 0.975) * np.std(partial) * np.sqrt(groups - 1) if groups > 1 else np.nan
    return Estimate(value, float(value - reach), float(value + reach))


def ratio_of_sums(above: np.ndarray, below: np.ndarray) -> float:
    return float(np.nansum(above) / np.nansum(below))
