"""The test of a link against all its rivals together."""

import math

from emmy._link import bound as bounds
from emmy._link.bound import Bound
from emmy._link.control import Excess
from emmy._link.fit import Fit
from emmy._link.selection import allowing_for_all
from emmy._link.sums import Covariance, Sums
from emmy._stats.block_sums import TINY

SIDE = 0.1
"""The share of alpha for the rarer links: one whose mapping turns with `given` or with the target's last
steps, one that turns with the source's number, and one that the episodes' levels cancel."""


class JointTest:
    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        self.terms, self.left = allowing_for_all(fit)
        self._alone: dict[str, tuple[Covariance, float]] = {}
        stratified = [(self.left.up_to("seen", "older"), True)] * (fit.strata.levels > 1)
        pooled, *apart = fit.sums((self.left, False), *stratified)
        self.spread = pooled.spread("target")
        """What the rivals leave of the target's squares, in each dimension."""
        self.tested = [self._bound(pooled)]
        """With one mapping for all the rows; and with one for each stratum, if they clearly differ."""
        self.untested: list[Bound | Excess] = []
        """The latter if they do not. It can still keep a link from being ruled out."""
        for sums in apart:
            seen = sums.covariance("target", "seen", ["older"], fit.tested)
            if seen.uneven_p <= SIDE**2:
                self.tested.append(self._bound(*fit.sums((self.left, True))))
            else:
                self.untested.append(Bound.none(seen) if fit.link.control is None else self._bound(sums))
        self.by_stratum = len(self.tested) > 1
        shared = list(zip(self.tested, [1.0, SIDE], strict=False))
        self.together = min(float(view.seen.p_value) / share for view, share in shared)
        """The p-value against the terms."""
        self.hidden = min(float(view.p_value) / share for view, share in shared)
        """And against a hidden driver, or the control arm, as well."""

    @property
    def p_value(self) -> float:
        if "episode" not in self.terms or "rhythm" in self.terms or self.fit.link.control is not None:
            return self.hidden
        # The episodes' levels are not among all the terms.
        return max(self.hidden, min(float(self.alone("episode")[0].p_value), self.hidden / SIDE))

    def alone(self, rival: str) -> tuple[Covariance, float]:
        """What one rival leaves of the link, and of the target's spread."""
        if rival not in self._alone:
            fit = self.fit
            (sums,) = fit.sums((fit.residuals(self.terms[rival], ["target", "seen"]), self.by_stratum))
            self._alone[rival] = sums.covariance("target", "seen", (), fit.tested), sums.spread("target")
        return self._alone[rival]

    def _bound(self, sums: Sums) -> Bound | Excess:
        fit, link = self.fit, self.fit.link
        if link.control is not None:
            seen, control = (sums.covariance("target", "seen", (), [arm]) for arm in ("exposed", "control"))
            if link.sharp:
                return Excess(seen, control, stretch=1.0)
            return Excess.of(seen, control, sums.rows("exposed"), sums.rows("control"))
        if not link.has_time:
            return Bound.none(sums.covariance("target", "seen"))
        if not link.lag:
            return bounds.coordination(sums)
        scale = math.sqrt((fit.target.variance + TINY) / (fit.source.variance + TINY))
        return bounds.influence(sums, scale, bool(link.turns))
