"""Finding the period of a rhythm that two agents may share."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np

from emmy._base.types import Floats, Ints
from emmy._estimators.columns import Codes
from emmy._estimators.timeline import Timeline
from emmy._kernels.counting import tally
from emmy._kernels.scans import repeat_rates
from emmy._link.variables import MOST_LABELS, Variable

LONGEST_PERIOD = 64
_SCANNED_ROWS = 50_000  # whatever is too faint to show in these is left to the bound
_CLEAR = 3.0  # standard errors; a period that is found by chance costs a little power, and nothing else
_PERIODS, _LAGS = np.arange(2, LONGEST_PERIOD + 1)[:, None], np.arange(2, 2 * LONGEST_PERIOD)
_TEETH = (_LAGS % _PERIODS == 0).astype(float)
_scanned: WeakKeyDictionary[Variable, tuple[Timeline, Floats]] = WeakKeyDictionary()
"""An agent is in many pairs, and is scanned once."""


def period(agents: Iterable[tuple[Variable, Timeline]], worth: float) -> int | None:
    """The period at whose multiples the agents most clearly repeat themselves.

    `worth` is the share of the rows that are neither copies nor other accounts of the same step.
    """
    total = np.zeros((2, len(_PERIODS)))
    for variable, timeline in agents:
        known = _scanned.get(variable)
        if known is None or known[0] is not timeline:
            known = _scanned[variable] = timeline, _repeats(variable.codes, timeline.age)
        total += known[1]
    scores = total[0] / np.sqrt(total[1] / worth + 1e-9)
    return int(_PERIODS[scores.argmax(), 0]) if scores.max() > _CLEAR else None


def _repeats(codes: Codes, age: Ints) -> Floats:
    """For each period, how much more one agent repeats itself at its multiples; and the variance of that."""
    values = Variable(Codes(codes.values[:_SCANNED_ROWS], codes.levels)).ranks().values
    rates, rows = repeat_rates(values, age[:_SCANNED_ROWS], 2 * LONGEST_PERIOD)
    shares = tally(values, MOST_LABELS)[:-1] / max(rows[0], 1)
    chance = float(shares @ shares)
    if not rows[4] or chance == 1:
        return np.zeros((2, len(_PERIODS)))
    # Stickiness would drown a beat, so this is the autocorrelation of act[t] − keep · act[t − 1].
    r = (rates - chance) / (1 - chance)
    keep = min(max((r[1] - r[2]) / max(1 - r[1], 1e-9), 0), 1)
    fresh = ((1 + keep**2) * r[_LAGS] - keep * (r[_LAGS - 1] + r[_LAGS + 1])) / (
        1 + keep**2 - 2 * keep * r[1] + 1e-9
    )
    weights = rows[_LAGS + 1]
    # A period needs to come round twice in most episodes, or its levels would leave nothing.
    comb = (_TEETH - (_TEETH @ weights / weights.sum())[:, None]) * (2 * rows[_PERIODS] > rows[0])
    return np.array([comb @ (weights * fresh), comb**2 @ weights * chance / (1 - chance)])
