"""The coupling: the knob of the matched phantom, read off its curve.

In the phantom the target copies a mapped source with probability κ. The squares of the target that
the source explains are then κ² times the mapped source's own, plus a chance part known in closed
form. That is the curve; inverting it on residuals gives what remains once the rivals are allowed for.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from emmy._base.types import Floats, Ints
from emmy._inference.drift import Peak
from emmy._inference.interval import table_coupling
from emmy._inference.nuisance import OneHot, Regression
from emmy._inference.reading import Coupling
from emmy._inference.scene import MOST_LABELS, Scene
from emmy._inference.tails import critical, squared_interval
from emmy._kernels.regression import NEGLIGIBLE
from emmy._kernels.scores import match_strata, row_products

_MISFIT = 0.05  # the gap between the coupling and the mapped source's slope that is worth a remark
_UNSEEN = 3  # misses that a short log may not have met; they keep a perfect copy's interval open


@dataclass(frozen=True)
class Match:
    """An estimate of κ², whose variance is 4 · unit · κ² + null_variance."""

    squared: float
    unit: float
    null_variance: float
    fits: bool = True
    """False where no one mapping, followed equally often throughout, describes the link."""

    @classmethod
    def of(cls, sums: Floats, labels: int) -> "Match | None":
        """From `match_stratum`'s sums, with the noise taken as even across rows and labels."""
        explained, chance, variance, mapped, along, left, spare = sums.tolist()
        if mapped <= NEGLIGIBLE:
            return None
        squared, null_variance = (explained - chance) / mapped, variance / mapped**2
        beyond = squared - 4 * math.sqrt(null_variance)
        fits = beyond <= 0 or math.sqrt(beyond) - along / mapped < _MISFIT
        return cls(squared, max(left, 0) / spare / max(labels - 1, 1) / mapped, null_variance, fits)

    def scaled(self, factor: float) -> "Match":
        return Match(
            self.squared * factor**2, self.unit * factor**2, self.null_variance * factor**4, self.fits
        )

    def coupling(self, alpha: float) -> Coupling:
        limits = squared_interval(self.squared, self.unit, self.null_variance, critical(alpha))
        # Adding `unit` makes the root's median, not the square's mean, the truth.
        value, low, high = (math.sqrt(min(max(v, 0), 1)) for v in (self.squared + self.unit, *limits))
        # However far below chance the estimate fell, no log rules out less than its own noise.
        least = min(math.pow(self.null_variance, 0.25), 1.0)
        return Coupling(value, (min(low, value), max(high, value, least)))


def match(
    scene: Scene,
    fit: Regression,
    on: Sequence[str],
    residuals: tuple[Floats, Floats, Floats],
    alpha: float,
    peak: Peak | None,
) -> Match | None:
    """`residuals` are the source and the target sorted by stratum, and the target in time order."""
    sorted_source, sorted_target, target = residuals
    mappings, sums = match_strata(
        sorted_source, sorted_target, scene.stratum_starts, scene.table.shape[0] > 1
    )
    rough = Match.of(sums, scene.target.levels)
    if rough is None or sums[4] <= 0:
        return rough

    # Where the mapping differs between strata, only the mapped source's own residual is exact.
    source = OneHot.of(scene.at(scene.source, scene.pair.lag), scene.source.levels)
    mapped = _mapped(scene, source, mappings)
    residual = fit.residual(mapped, on)
    slope, variance = _slope(scene, residual, residual, target, alpha)
    if peak and peak.of_source:
        contrast = peak.fit.residual(_mapped(scene, peak.contrast, mappings), peak.on)
        at_peak, wider = _slope(scene, contrast, peak.fit.residual(mapped, peak.on), peak.response, alpha)
        # The contrast is noisier, so it is used only where drift has plainly inflated the slope.
        if slope - at_peak > critical(0.1) * math.sqrt(max(wider - variance, 0)):
            slope, variance = max(at_peak, 0.0), wider
    if not math.isfinite(variance):
        return None
    found = rough.scaled(slope / (sums[4] / sums[3]))
    labels = scene.target.levels
    unseen = _UNSEEN * max(found.squared, 0) * (labels / (labels - 1) / scene.n) ** 2
    found = replace(
        found, unit=variance + unseen, null_variance=max(found.null_variance, rough.null_variance)
    )
    return _unpooled(scene, found) if max(scene.table.sources, scene.table.targets) > MOST_LABELS else found


def _mapped(scene: Scene, source: OneHot, mappings: Ints) -> OneHot:
    place = scene.stratum.values * np.int32(mappings.shape[1])
    return OneHot(
        [(mappings.ravel()[place + codes], w) for codes, w in source.parts], scene.target.levels - 1
    )


def _slope(
    scene: Scene, instrument: Floats, mapped: Floats, target: Floats, alpha: float
) -> tuple[float, float]:
    """The target's slope on the mapped source, and the variance that gives its interval."""
    own, shared = row_products(instrument, mapped), row_products(instrument, target)
    squares = float(own.sum(dtype=np.float64))
    if squares <= NEGLIGIBLE:
        return 0.0, math.inf
    slope = float(shared.sum(dtype=np.float64)) / squares
    scores = shared - np.float32(slope) * own
    variance = float(np.square(scores).sum(dtype=np.float64)) / squares**2
    return slope, variance * scene.interval_blocks.inflation(scores, alpha)


def _unpooled(scene: Scene, found: Match) -> Match:
    """Undo what pooling the rarest labels did, by the ratio that it makes with no rival allowed for."""
    plain = Regression(scene.core, scene.n)
    source, target = (scene.by_stratum(plain.residual(name, ["strata"])) for name in ("source", "target"))
    sums = match_strata(source, target, scene.stratum_starts, scene.table.shape[0] > 1)[1]
    pooled = Match.of(sums, scene.target.levels)
    if pooled is None or pooled.squared <= 3 * math.sqrt(pooled.null_variance):
        return found
    return replace(found.scaled(table_coupling(scene.table) / math.sqrt(pooled.squared)), fits=True)
