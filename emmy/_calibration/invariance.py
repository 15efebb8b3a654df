"""Does a metric read the same in several set-ups? An equivalence test."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from itertools import permutations
from numbers import Real
from typing import Any, Literal

import numpy as np

from emmy._base.checks import level, within
from emmy._base.errors import InputError
from emmy._base.files import plain
from emmy._inference.reading import Reading
from emmy._inference.tails import critical

_FEWEST_NUMBERS = 3  # two bare numbers that happen to agree say nothing about their noise


@dataclass(frozen=True, repr=False)
class Invariance:
    verdict: Literal["invariant", "not invariant", "cannot tell"]
    spread: float | None
    """The largest set-up's mean minus the smallest's."""
    interval: tuple[float, float] | None
    """For the spread, at level 1 − `alpha`."""
    margin: float
    on: Literal["value", "coupling"]
    means: dict[str, float | None]
    reason: str
    alpha: float

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(asdict(self)))

    def __repr__(self) -> str:
        return f"{self.verdict}: {self.reason}"


@dataclass(frozen=True)
class _SetUp:
    mean: float
    below: float
    above: float
    """How far the Readings' own intervals say that the mean may be off, each way."""
    error: float
    """The standard error from the scatter between repeats."""
    repeats: int

    def reach(self, own: float, alpha: float, stricter: float) -> float:
        scatter = self.error * critical(stricter, self.repeats - 1) if self.repeats > 1 else 0.0
        return max(scatter, own * critical(stricter) / critical(alpha))


def invariance(
    readings: Mapping[Any, Any],
    *,
    margin: float,
    on: Literal["auto", "value", "coupling"] = "auto",
    alpha: float = 0.05,
) -> Invariance:
    """Whether the spread between set-ups is shown to be under `margin`, or over it.

    `readings` maps each set-up's name to a Reading, or to a list of Readings or numbers, one for each
    independent repeat. Too little data gives "cannot tell", never "invariant".

    >>> invariance({"a": [1.0, 1.1, 0.9, 1.0], "b": [3.0, 3.1, 2.9, 3.0]}, margin=0.5).verdict
    'not invariant'
    """
    margin, alpha = within(margin, "margin", 0, math.inf, ends=False), level(alpha)
    if not isinstance(readings, Mapping) or len(readings) < 2:
        raise InputError("readings: must map two or more set-ups' names to their Readings or numbers.")
    repeats = {str(name): _repeats(found, name) for name, found in readings.items()}
    if len(repeats) < len(readings):
        raise InputError("readings: two set-ups have names that read the same as text. Rename one.")
    field = _field(on, [item for found in repeats.values() for item in found])
    set_ups = {name: _summarise(found, field, alpha) for name, found in repeats.items()}
    means = {name: s.mean if math.isfinite(s.mean) else None for name, s in set_ups.items()}
    spread = None if None in means.values() else float(np.ptp([s.mean for s in set_ups.values()]))
    if lacking := [name for name, s in set_ups.items() if not math.isfinite(s.mean + s.above)]:
        reason = (
            f"The {field} of {lacking[0]!r} has no known uncertainty; it needs Readings with intervals, "
            f"or at least {_FEWEST_NUMBERS} numbers, with none missing."
        )
        return Invariance("cannot tell", spread, None, margin, field, means, reason, alpha)

    # Every gap must be shown small, which needs no correction; any one may be shown large, which does.
    stricter = alpha / math.comb(len(set_ups), 2)
    low = high = 0.0
    for a, b in permutations(set_ups.values(), 2):
        gap = a.mean - b.mean
        high = max(high, gap + math.hypot(a.reach(a.above, alpha, alpha), b.reach(b.below, alpha, alpha)))
        low = max(low, gap - math.hypot(a.reach(a.below, alpha, stricter), b.reach(b.above, alpha, stricter)))
    told = f"The {field} spreads by {spread:.3g} ({low:.3g} to {high:.3g})"
    if high < margin:
        reason = f"{told}, which is under the margin of {margin:.3g}."
        return Invariance("invariant", spread, (low, high), margin, field, means, reason, alpha)
    if low > margin:
        order = sorted(set_ups, key=lambda name: set_ups[name].mean)
        reason = f"{told} from {order[0]!r} to {order[-1]!r}, which is over the margin of {margin:.3g}."
        return Invariance("not invariant", spread, (low, high), margin, field, means, reason, alpha)
    reason = f"{told}, which may be under the margin of {margin:.3g} or over it; more data would tell."
    return Invariance("cannot tell", spread, (low, high), margin, field, means, reason, alpha)


def _repeats(found: Any, name: Any) -> list[Any]:
    items = list(found) if isinstance(found, Iterable) and not isinstance(found, str | Mapping) else [found]
    if not items or not all(item is None or isinstance(item, Reading | Real) for item in items):
        raise InputError(f"readings[{name!r}]: must be a Reading, or a list of Readings or numbers.")
    return items


def _field(on: str, items: list[Any]) -> Literal["value", "coupling"]:
    if on not in ("auto", "value", "coupling"):
        raise InputError(f"on: {on!r} is unknown. Choose 'auto', 'value' or 'coupling'.")
    metrics = {item.metric for item in items if isinstance(item, Reading)}
    coupled = bool(metrics) and metrics <= {"coordination", "influence"}
    if len(metrics) > 1 and not coupled:
        raise InputError(f"readings: mixes {' and '.join(sorted(metrics))}. Compare one metric at a time.")
    if on == "coupling" and metrics and not coupled:
        raise InputError(f"on: {metrics.pop()} has no coupling. Pass on='value'.")
    bare = not all(isinstance(item, Reading) for item in items)
    return "coupling" if on == "coupling" or (on == "auto" and coupled and not bare) else "value"


def _summarise(items: list[Any], field: str, alpha: float) -> _SetUp:
    values, below, above = np.array([_estimate(item, field, alpha) for item in items]).T
    count = len(items)
    error = float(values.std(ddof=1)) / math.sqrt(count) if count > 1 and np.isfinite(values).all() else 0.0
    if np.isnan(above).any():  # bare numbers, whose only uncertainty is their scatter
        below = above = np.full(count, 0.0 if count >= _FEWEST_NUMBERS else math.inf)
    own = (math.sqrt(float((side**2).sum())) / count for side in (below, above))
    return _SetUp(float(values.mean()), next(own), next(own), error, count)


def _estimate(item: Any, field: str, alpha: float) -> tuple[float, float, float]:
    """A value, and how far its interval reaches below and above it."""
    if not isinstance(item, Reading):
        return (float(item) if item is not None and math.isfinite(item) else math.nan), math.nan, math.nan
    source = item.coupling if field == "coupling" else item
    if source is None or source.value is None or source.interval is None:
        return (math.nan if source is None or source.value is None else source.value), math.inf, math.inf
    scale = critical(alpha) / critical(item.alpha)
    return (
        source.value,
        (source.value - source.interval[0]) * scale,
        (source.interval[1] - source.value) * scale,
    )
