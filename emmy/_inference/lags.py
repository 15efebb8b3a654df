"""Finding an agent's period, and the distant steps that it remembers."""

import math

import numpy as np

from emmy._base.types import Floats, Ints
from emmy._estimators.columns import Codes
from emmy._inference.scene import Scene
from emmy._kernels.scans import lag_evidence, repeat_rates

_SCANNED_ROWS = 50_000  # whatever is too faint to show in these is too faint to fake a link
LONGEST_PERIOD = 64
_LONGEST_BEAT = 12  # a slower one, hidden under stickiness, is left to the drift rival
LONGEST_MEMORY = 16
_CLEAR = 4.5  # standard errors: chance rarely gives this, even at the best of all the lags
_BEAT = 3.0  # the same for both agents at once; a period found by chance costs only a little power
_MOST_REMEMBERED = 3


def periods(scene: Scene) -> list[int]:
    """The source's period and the target's, without one that the other already covers."""
    age = scene.pair.timeline.age[:_SCANNED_ROWS]
    longest = min(LONGEST_PERIOD, int(age.max()))
    if longest < 3:
        return []
    scans = [
        repeat_rates(agent.values[:_SCANNED_ROWS], age, longest) for agent in (scene.source, scene.target)
    ]
    half = min(LONGEST_PERIOD, (int(age.max()) + 1) // 2)
    found = {_rebound(rates[1 : half + 1], rows[1 : half + 1]) for rates, rows in scans} - {0}
    found = found or {_shared_beat(scans, half)} - {0}
    return sorted(p for p in found if not any(q > p and q % p == 0 for q in found))


def stickiness(rates: Floats) -> float:
    """How often an agent just repeats itself. Differences of its rates leave out what drift adds."""
    return min(max(float(rates[1] - rates[2]) / max(1 - float(rates[1]), 1e-9), 0.0), 0.98)


def _shared_beat(scans: list[tuple[Floats, Floats]], longest: int) -> int:
    """The period at which what is new in both agents' steps recurs, or 0. Stickiness does not hide this."""
    lags = np.arange(2, len(scans[0][0]) - 1)
    candidates = np.arange(2, min(longest, _LONGEST_BEAT) + 1)
    if len(lags) < 3:
        return 0
    waves = np.cos(2 * np.pi / candidates[:, None] * lags)
    scores = np.zeros(len(candidates))
    for rates, rows in scans:
        # The autocovariance of step[t] − keep · step[t − 1], up to a constant that centring removes.
        keep, weights = stickiness(rates), np.maximum(rows[3:], 1)
        fresh = (1 + keep**2) * rates[2:-1] - keep * (rates[1:-2] + rates[3:])
        scale = max(1 + keep**2 - 2 * keep * rates[1] - float(fresh.mean()), 1e-3)
        centred = waves - (waves @ weights / weights.sum())[:, None]
        scores += (centred * weights) @ fresh / (scale * np.sqrt(centred**2 @ weights + 1e-9))
    return int(candidates[scores.argmax()]) if scores.max() > _BEAT * math.sqrt(len(scans)) else 0


def _rebound(rates: Floats, rows: Floats) -> int:
    """The lag at which an agent's rate of repeating itself rebounds, and again at twice that; or 0."""
    longest, rows = len(rates), np.maximum(rows, 1)
    dip = np.minimum.accumulate(rates)
    noise = max(float(rates.mean() * (1 - rates.mean())), 1e-3)
    # Bartlett's formula: memory at the shorter lags makes the rates at the longer ones noisier.
    memory = ((rates - np.median(rates)) / max(1 - float(np.median(rates)), 1e-3)) ** 2
    error = np.sqrt(2 * noise / rows * (1 + 2 * np.minimum(np.cumsum(memory) - memory, 2)))
    rebounds = rates - dip > _CLEAR * error
    if not rebounds.any():
        return 0
    peaks = rebounds & (rates >= np.append(rates[1:], 0))
    best = int(np.argmax(np.where(rebounds, rates - error, -1)))
    period = int(np.argmax(peaks & (rates >= rates[best] - 2 * error[best]))) + 1
    if period == 1:
        return best + 1
    if 2 * period <= longest and rates[2 * period - 1] - dip[period - 1] < (rates - dip)[period - 1] / 2:
        return 0  # an echo that dies away is memory, not rhythm
    return period


def remembered_lags(scene: Scene, beyond: int) -> list[int]:
    """Steps further back than `beyond` that clearly bear on either agent, the clearest few."""
    age = scene.pair.timeline.age[:_SCANNED_ROWS]
    lag = scene.pair.lag
    first = max(beyond, scene.pair.history) + 1
    lags = np.arange(first, min(LONGEST_MEMORY, int(age.max()) // 2) + 1)
    if not len(lags):
        return []
    source, target = (_head(scene, agent) for agent in (scene.source, scene.target))
    if lag:
        # The target's past matters if the target remembers it, or if the source echoes it.
        scores = np.maximum(_evidence(target, target, age, lags), _evidence(source, target, age, lags - lag))
    else:
        pairs = ((source, source), (source, target), (target, source), (target, target))
        scores = np.max([_evidence(now, then, age, lags) for now, then in pairs], axis=0)
    # What every lag shows alike is a bias or a drift, which the running means allow for.
    clear = scores > _CLEAR + (max(float(np.median(scores)), 0) if len(lags) > 2 else 0)
    return sorted(int(lags[i]) for i in np.argsort(-scores)[:_MOST_REMEMBERED] if clear[i])


def _head(scene: Scene, agent: Codes) -> Codes:
    levels = scene.nuisance_levels(agent)
    return Codes(np.minimum(agent.values[:_SCANNED_ROWS], levels - 1), levels)


def _evidence(now: Codes, then: Codes, age: Ints, lags: Ints) -> Floats:
    scores = lag_evidence(now.values, then.values, age, np.maximum(lags, 0), (1, now.levels, then.levels))
    return np.where(lags >= 0, scores, -math.inf)
