"""The chord score: when an agent's components are all active in a window, are they active at once?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

import emmy

STRETCHES = 20  # of neighbouring windows: enough for Student's t, and each far longer than a burst


@dataclass(frozen=True)
class Chord:
    value: float
    interval: tuple[float, float]
    chance: float
    """The mean score of components that keep their own rhythms and loads, and ignore each other."""
    floor: float
    windows: int

    @property
    def detected(self) -> bool:
        return self.value > self.floor


def chord(active: Any, window: int, *, alpha: float = 0.05, draws: int = 399, rng: Any = 0) -> Chord:
    """Of the windows in which every component is active, the share in which they all are at one step.

    active[step, component] is true or false. For the chance level, each component's windows are swapped
    whole with others in which it was just as busy. That keeps its bursts, and any load that they share.
    """
    active, rng = np.asarray(active, bool), np.random.default_rng(rng)
    if active.ndim != 2 or active.shape[1] < 2 or window < 2:
        raise emmy.InputError("Pass a column for each of two or more components, and a window of 2 or more.")
    cut = active[: len(active) // window * window].reshape(-1, window, active.shape[1])
    cut = cut[cut.any(axis=1).all(axis=1)]
    if len(cut) < STRETCHES:
        raise emmy.InputError(
            f"All are active in only {len(cut)} windows. Pass a log with {STRETCHES} or more."
        )

    together = np.ones((draws, len(cut), window), bool)
    for own in np.moveaxis(cut, 2, 0):
        load = own.sum(axis=1)
        dealt = np.argsort(load + rng.random((draws, len(cut))), axis=1)
        together &= own[dealt[:, load.argsort().argsort()]]
    null, struck = together.any(axis=2), cut.all(axis=2).any(axis=1)

    # A burst that spans two windows ties them, which swaps do not keep; stretches of windows do.
    def error(each: Any) -> float:
        return float(stats.sem([stretch.mean() for stretch in np.array_split(each, STRETCHES)]))

    t, value, chance = stats.t(STRETCHES - 1), float(struck.mean()), float(null.mean())
    swapped = np.quantile(null.mean(axis=1), 1 - alpha, method="higher")
    floor = max(swapped, chance + t.isf(alpha) * error(struck - null.mean(axis=0)))
    low, high = stats.binomtest(int(struck.sum()), len(cut)).proportion_ci(1 - alpha)
    reach = t.isf(alpha / 2) * error(struck)
    interval = float(max(min(low, value - reach), 0)), float(min(max(high, value + reach), 1))
    return Chord(value, interval, chance, float(floor), len(cut))
