"""Which detectors have changed, at one error rate over all of them and all the nights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from emmy._base.types import Floats, Ints
from emmy._inference import looks
from emmy._inference.change import FEWEST_NIGHTS, SHORTEST_BASELINE, SHORTEST_CHANGE, Nights, best_change
from emmy._inference.tails import SMALLEST_P
from emmy._workflows.monitor.detectors import Series, Watch
from emmy._workflows.monitor.nights import Calendar

_FINE = 1.5  # dating a change tries ramps of more lengths than finding it needs to
_DIGITS = 9  # values that agree so far, in standard deviations, differ only by rounding


@dataclass(frozen=True)
class Alarm:
    p_value: float
    """Over all the nights, and this detector's own tests."""
    p_adjusted: float
    """Over all the detectors too."""
    onset: int
    rises: bool
    of_spread: bool
    inflation: float
    leader: str | None = None
    """The detector whose onset it was found at, if it was not found alone."""


@dataclass(frozen=True)
class _Test:
    series: Series
    nights: Ints
    """Those in which the series has a value."""
    phase: Ints
    ranked: Nights
    """Normal scores, which no wild run can sway."""
    natural: Nights
    """The values themselves, which keep a ramp's shape and so date it better."""


def alarms(
    watches: Sequence[Watch], calendar: Calendar, task: Ints | None, alpha: float, seed: int
) -> dict[str, Alarm]:
    """For each detector that has enough nights. With `task`, each run is compared with those of its own.

    Once a change is established, the others are also tested at its onset, which needs no search and so
    far less evidence.
    """
    tests = {
        watch.detector.name: found
        for watch in watches
        if (found := [test for series in watch.tested if (test := _prepared(series, calendar, task))])
    }
    weights = {name: sum(t.series.rise + t.series.fall for t in some) for name, some in tests.items()}

    def strongest(name: str, rivals: Sequence[str], onset: int | None) -> Alarm:
        total = sum(weights[rival] for rival in rivals)
        found = (_alarm(test, weights[name], total, onset, seed) for test in tests[name])
        return min(found, key=lambda alarm: alarm.p_adjusted)

    found = {name: strongest(name, list(tests), None) for name in tests}
    quiet = [name for name in tests if found[name].p_adjusted > alpha]
    if len(quiet) < len(tests):
        leader = min(tests, key=lambda name: found[name].p_adjusted)
        for name in quiet:
            follower = strongest(name, quiet, found[leader].onset)
            if follower.p_adjusted <= alpha:
                p_adjusted = max(follower.p_adjusted, found[leader].p_adjusted)
                found[name] = replace(follower, p_adjusted=p_adjusted, leader=leader)
    return found


def _alarm(test: _Test, weight: float, total: float, onset: int | None, seed: int) -> Alarm:
    """`weight` is that of the test's detector, and `total` that of all who share the error rate."""
    count = len(test.nights)
    at = None
    if onset is not None:
        at = int(np.clip(np.searchsorted(test.nights, onset), SHORTEST_BASELINE, count - SHORTEST_CHANGE))
    change = best_change(test.ranked, test.phase, at)
    dated = best_change(test.natural, test.phase, at, _FINE)
    if onset is None:
        chance = max(float(looks.over_all_nights(change.p_value, count, seed)[0]), SMALLEST_P)
    else:
        chance = float(looks.at_known_onset(change.p_value, count)[0])
    rises = bool(change.rises[0] > 0)
    own = test.series.rise if rises else test.series.fall
    return Alarm(
        min(chance * weight / own, 1.0) if own else 1.0,
        min(chance * total / own, 1.0) if own else 1.0,
        int(test.nights[(dated if dated.rises[0] == change.rises[0] else change).onset[0]]),
        rises,
        test.series.of_spread,
        float(dated.inflation[0]),
    )


def _prepared(series: Series, calendar: Calendar, task: Ints | None) -> _Test | None:
    known = ~np.isnan(series.values)
    nights, night = np.unique(calendar.night[known], return_inverse=True)
    if len(nights) < FEWEST_NIGHTS:
        return None
    kind = np.zeros(len(night), int) if task is None else task[known]
    values = series.values[known] - series.values[known][0]
    values = (values / (values.std() or 1.0)).round(_DIGITS)
    ranked, natural = (Nights.of(centred(x, kind), night) for x in (_normal_scores(values, kind), values))
    return _Test(series, nights, calendar.phase[nights], ranked, natural)


def _normal_scores(values: Floats, kind: Ints) -> Floats:
    """From each value's mid-rank among those of its kind."""
    levels, level = np.unique(values, return_inverse=True)
    keys, which, ties = np.unique(kind * len(levels) + level, return_inverse=True, return_counts=True)
    size = np.bincount(kind)
    ranks = ties.cumsum() - ties / 2 - (size.cumsum() - size)[keys // len(levels)]
    return np.asarray(special.ndtri(ranks[which] / size[kind]))


def centred(values: Floats, kind: Ints) -> Floats:
    return np.asarray(values - np.bincount(kind, values)[kind] / np.bincount(kind)[kind])
