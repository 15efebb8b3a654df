"""The one route from two agents' acts to all that they say about a link."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from emmy._estimators.columns import Codes
from emmy._link.bound import Extent
from emmy._link.coupling import Match, adoption, stretch
from emmy._link.curves import curved
from emmy._link.fit import Fit
from emmy._link.joint import SIDE, JointTest
from emmy._link.link import Link
from emmy._link.parts import SEARCH, Part, Search, has_room
from emmy._link.plain import Plain, plain
from emmy._link.runs import DistinctRuns
from emmy._link.selection import all_of
from emmy._link.sums import Covariance
from emmy._link.variables import Features
from emmy._stats.block_sums import TINY
from emmy._stats.interval import table_coupling
from emmy._stats.reading import Adoption, Coupling, Rival

_UNMET = 3
"""Misses that a short log may not have met (the rule of three). They keep a perfect copy's range open."""


@dataclass(frozen=True)
class Strength:
    """A link's size as a coupling, with what the verdict needs to know of its doubt."""

    coupling: Coupling
    """Its interval holds both the noise and whatever a hidden driver could add or take."""
    driver: float
    """The coupling that a hidden driver is shown to be able to mimic or mask."""
    noise: float
    """The variance of the estimate in each of its `dimensions`, for a link that is not there."""
    dimensions: int

    @classmethod
    def of(
        cls, extent: Extent, information: float, reach: float, target: Features, dimensions: int
    ) -> "Strength":
        """`information` is the source's sum of squares, and `reach` that of the mapped source."""
        scale, miss = (
            math.sqrt(information / (reach + TINY)),
            min(_UNMET * target.variance / (reach + TINY), 1.0),
        )
        value, low, high, driver = (min(float(size) * scale, 1.0) for size in extent)
        noise = target.variance / len(target.table) / (reach + TINY)
        return cls(Coupling(value, (low * (1 - miss), max(high, miss))), driver, noise, dimensions)


@dataclass(frozen=True)
class Evidence:
    """All that a log says about a link, short of the verdict."""

    metric: str
    alpha: float
    plain: Plain
    rivals: tuple[Rival, ...] = ()
    runs: tuple[int, int] = (1, 1)
    """The distinct runs, and the episodes."""
    method: str = ""
    strength: Strength | None = None
    spent_by: str | None = None
    """The rival that leaves none of the source's variation to test, if one does."""
    match: Match | None = None
    adoption: Adoption | None = None
    part: tuple[Part, Coupling] | None = None
    """Where the link is stronger than elsewhere, and its coupling there."""
    open_part: str | None = None
    """Where a strong link is likelier than none, whatever the whole log's coupling."""

    @classmethod
    def untested(cls, metric: str, alpha: float, obstacle: str) -> "Evidence":
        return cls(metric, alpha, Plain(obstacle=obstacle))

    @classmethod
    def by_chance(cls, link: Link, found: Plain, runs: DistinctRuns, alpha: float) -> "Evidence":
        """With chance as the only rival."""
        chance = [Rival("chance", found.value, 1.0 if found.obstacle else found.p_value)] * bool(found.n)
        return cls(link.metric, alpha, found, tuple(chance), (len(runs), runs.episodes))

    @property
    def p_value(self) -> float:
        return max((rival.p_value for rival in self.rivals), default=1.0)

    def against(self, rivals: Sequence[Rival], p_value: float) -> "Evidence":
        """What rules out all the rivals rules out each, though one alone may cancel the link."""
        found = [replace(rival, p_value=min(rival.p_value, p_value)) for rival in (*self.rivals, *rivals)]
        if max(rival.p_value for rival in found) < p_value:
            found[-1] = replace(found[-1], p_value=p_value)
        return replace(self, rivals=tuple(found))


def measure(link: Link, alpha: float, rng: np.random.Generator) -> Evidence:
    if not len(link.timeline):
        return Evidence.untested(link.metric, alpha, "no row has both agents' actions")
    runs = link.runs
    found = plain(link, runs, alpha, rng)
    fit = None if found.obstacle else Fit(link)
    if fit and fit.obstacle:
        found = replace(found, obstacle=fit.obstacle)
    evidence = Evidence.by_chance(link, found, runs, alpha)
    if fit is None or found.obstacle:
        return evidence

    test = JointTest(fit)
    chosen, terms, left, p_value = test.tested[-1], all_of(test.terms), test.left, test.p_value
    rivals, left_by = [], {}
    for name in test.terms:
        seen, spread = test.alone(name)
        rivals.append(Rival(name, _bits(seen, spread, found), float(seen.p_value)))
        left_by[name] = float(seen.information)
    bits = _bits(chosen.seen, test.spread, found)
    hidden = "control arm" if link.control is not None else "drift" if link.has_time else None
    rivals += [Rival(hidden, bits * chosen.share_left**2, test.hidden)] if hidden else []
    rivals += [Rival("together", bits, test.together)] * (len(test.terms) > 1)
    left_by = left_by if link.control is None else {}  # the arm, and not each rival, is what it must beat
    left_by["together"] = float(chosen.seen.information)
    # Where chance is the only rival, the table's test is exact, unless `given` was cut into bins for it.
    if rivals or not found.labels or any(column.scores is not None for column in link.given):
        evidence = evidence.against(rivals, p_value)

    gain = fit.shrinkage(chosen.seen, terms, left) if test.by_stratum else 1.0
    match, strength = _strength(test, gain, alpha)
    if found.labels > fit.labels and link.source.shares is None and found.p_value <= alpha:
        strength = _unpooled(strength, link, fit.labels)
    stratum = None
    if test.by_stratum:
        stratum = np.zeros(len(link.timeline), np.int32)
        stratum[fit.rows] = fit.strata.values
    labels = fit.source.labels
    evidence = replace(
        evidence,
        method=f"rivals by one regression and sign flips of {fit.blocks.count} blocks"
        + {"drift": "; drift by its bound", "control arm": "; the excess over the control arm", None: ""}[
            hidden
        ],
        strength=strength,
        spent_by=next(
            (name for name, squares in left_by.items() if squares < _UNMET * fit.source.variance), None
        ),
        match=match,
        adoption=None
        if labels is None
        else adoption(link, match, labels, stratum, strength.coupling, runs.interval_blocks, alpha),
    )
    if not link.has_time or link.within is not None:
        return evidence
    if turning := curved(fit, terms, left, alpha):
        bent = measure(turning, alpha, rng)
        if bent.p_value / SIDE < min(evidence.p_value, alpha):
            return replace(bent, rivals=tuple(replace(r, p_value=r.p_value / SIDE) for r in bent.rivals))
        if bent.strength and bent.strength.coupling.interval[1] > strength.coupling.interval[1]:
            ends = strength.coupling.interval[0], bent.strength.coupling.interval[1]
            strength = replace(bent.strength, coupling=Coupling(strength.coupling.value, ends))
            evidence = replace(evidence, strength=strength)
    if not has_room(strength.coupling.interval[1]):
        return _sharing_alpha(evidence, 1.0)
    pairs, widest = partial(left.by_chunk, "seen", "target"), stretch(fit.source, fit.target)
    search = Search(link, fit.rows, pairs, fit.marks[fit.tested[0]], widest, 1 - test.tested[0].share_left)
    return _with_parts(evidence, search, rng)


def joint_p_value(link: Link) -> float:
    """What `measure` gives for a lagged link that is straight and even, without all the rest."""
    fit = Fit(link)
    testable = not fit.obstacle and fit.marks[fit.tested[0]].any()
    return min(JointTest(fit).p_value / (1 - SEARCH), 1.0) if testable else 1.0


def _with_parts(whole: Evidence, search: Search, rng: np.random.Generator) -> Evidence:
    """The same test, on the part of the log that stands out."""
    whole, likeliest = replace(whole, open_part=search.doubt), search.likeliest()
    if not likeliest:
        return _sharing_alpha(whole, 1.0)
    part, found = likeliest[0], measure(likeliest[1], whole.alpha, rng)
    p_value = found.p_value * part.cost
    evidence = _sharing_alpha(whole, p_value)
    if not (whole.strength and found.strength) or found.spent_by:
        return _sharing_alpha(whole, 1.0)
    overall, there = whole.strength.coupling, found.strength.coupling
    stands_out = part.odds > -math.log(SEARCH * whole.alpha) and there.interval[0] > overall.value
    if not stands_out and p_value >= min(whole.p_value, whole.alpha):
        return evidence
    low = min(max(overall.interval[0], there.interval[0] * part.share), overall.value)
    return replace(
        evidence,
        part=(part, there),
        strength=replace(whole.strength, coupling=Coupling(overall.value, (low, overall.interval[1]))),
        match=found.match,
        method=f"{whole.method}; the same in {part.words}, with the search paid for",
    )


def _sharing_alpha(whole: Evidence, in_part: float) -> Evidence:
    """A rival is ruled out in the whole log, at what the search leaves of alpha, or else in a part."""
    shares = [1.0] + [1 - SEARCH] * (len(whole.rivals) - 1)  # chance comes first, and is never alone
    rivals = (
        replace(rival, p_value=min(rival.p_value / share, in_part, 1.0))
        for rival, share in zip(whole.rivals, shares, strict=True)
    )
    return replace(whole, rivals=tuple(rivals))


def _strength(test: JointTest, gain: float, alpha: float) -> tuple[Match, Strength]:
    """That of the last view tested, times `gain`. Tested views can raise the lower end, and any the upper."""
    fit, matches, found = test.fit, [], []
    for view in (*test.untested, *test.tested):
        matches.append(Match.of(view.linked, fit.source, fit.target))
        information = float(view.seen.information) * (gain**2 if view is test.tested[-1] else 1)
        found.append(
            Strength.of(view.extent(alpha), information, matches[-1].reach, fit.target, view.seen.total.size)
        )
    value = found[-1].coupling.value
    low = max(one.coupling.interval[0] for one in found[len(test.untested) :])
    coupling = Coupling(value, (min(low, value), max(one.coupling.interval[1] for one in found)))
    noise = found[-1].noise * test.tested[-1].linked.inflation / fit.worth
    return matches[-1], replace(found[-1], coupling=coupling, noise=noise)


def _bits(seen: Covariance, spread: float, found: Plain) -> float:
    """The information left, to second order: half the share explained of each dimension of the target."""
    explained = float((seen.total**2).sum() - (seen.errors**2).sum()) * float(seen.information)
    return explained / spread / 2 * found.bits_per_nat


def _unpooled(strength: Strength, link: Link, labels: int) -> Strength:
    """Undo what pooling the rarest labels did, going by what it does with no rival allowed for."""
    source, target = link.source.features(labels), link.target.features(labels)
    seen, own = (
        Codes(np.where(link.exposure.values < 0, -1, link.act(link.lag).read(source.column)), labels),
        Codes(target.column, labels),
    )
    pairs = link.pair, replace(link.pair, source=seen, target=own)
    whole, kept = (table_coupling(pair.tabulate()[1]) for pair in pairs)
    hidden, value, (low, high) = max(whole - kept, 0.0), strength.coupling.value, strength.coupling.interval
    value = min(value + hidden * min(value / (kept + TINY), 1.0), 1.0)
    return replace(strength, coupling=Coupling(value, (low, min(high + hidden, 1.0))))
