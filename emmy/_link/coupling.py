"""What a link looks like: its size as a coupling, its kind, and how often the target adopts the source's act.

In the matched phantom the target plays a mapped source with probability κ. The squares of the target that
the source explains are then κ² times the mapped source's own.
"""

import math
from dataclasses import dataclass

import numpy as np

from emmy._base.types import Floats, Ints
from emmy._kernels.counting import look_up, tally
from emmy._link.link import Link
from emmy._link.sums import Covariance
from emmy._link.variables import POOLED, Features, simplex
from emmy._stats.block_sums import TINY
from emmy._stats.blocks import Blocks
from emmy._stats.interval import mapped_squares
from emmy._stats.reading import Adoption, Coupling, Kind
from emmy._stats.tails import binomial_limits, critical

_MISFIT = 0.05  # the gap between the coupling and the mapped source's slope that is worth a remark


@dataclass(frozen=True)
class Match:
    """The phantom that matches a covariance."""

    reach: float
    """The mapped source's sum of squares."""
    kind: Kind
    fits: bool = True
    """False where no one mapping, followed equally often throughout, describes the link."""
    mapping: Ints | None = None
    """[stratum, source's corner]: the target's label."""

    @classmethod
    def of(cls, seen: Covariance, source: Features, target: Features) -> "Match":
        cross, squares = seen.cross.sum(axis=1), seen.squares.sum(axis=1)
        own, size = float(seen.information), float(seen.size.value)
        widest = own * stretch(source, target)
        if source.labels is None or target.labels is None:
            return cls(widest, _kind(seen, np.eye(len(source.table))) if _alike(source, target) else "maps")
        sources, targets = simplex(len(source.labels)), simplex(len(target.labels))
        mapping = (sources.T @ cross @ targets).argmax(axis=2)
        slopes = sources @ targets.T[mapping]
        fitted = float((squares @ slopes * slopes).sum())
        reach = mapped_squares(fitted, widest, float((seen.total**2).sum()), float((seen.errors**2).sum()))
        sure = (size - 2 * float(seen.size.error(seen.size.value))) * math.sqrt(own / max(reach, 1e-12))
        fits = sure - float((cross * slopes).sum()) / max(fitted, 1e-12) < _MISFIT
        same = sources @ (source.labels[:, None] == target.labels) @ targets.T
        return cls(reach, _kind(seen, same), fits, target.labels[mapping])


def stretch(source: Features, target: Features) -> float:
    """The squares of the source once it is mapped as widely as it can be, for each of its own."""
    if source.labels is not None and target.labels is not None:
        return min((1 - 1 / max(len(target.labels), 2)) / (1 - 1 / max(len(source.labels), 2)), 1.0)
    # Numbers map onto numbers as they are. Between kinds, the widest mapping fills the target's spread.
    return 1.0 if _alike(source, target) else (target.variance + TINY) / (source.variance + TINY)


def _alike(source: Features, target: Features) -> bool:
    return source.labels is target.labels is None and len(source.table) == len(target.table)


def _kind(seen: Covariance, same: Floats) -> Kind:
    """It copies or opposes if doing the `same` as the source, or not, is over half of what is explained."""
    copy = Covariance(seen.squares @ same, seen.squares).total
    along = float(seen.total @ copy) / max(float(np.linalg.norm(copy)), 1e-12)
    return "maps" if 2 * along**2 <= seen.size.value**2 else "copies" if along > 0 else "opposes"


def adoption(
    link: Link,
    match: Match,
    labels: Ints,
    stratum: Ints | None,
    coupling: Coupling,
    blocks: Blocks,
    alpha: float,
) -> Adoption | None:
    """`labels` are those of the source's corners. `stratum` is each row's, if the mapping turns with it."""
    offered, levels = _offered(link), link.target.codes.levels
    offers, plays = (tally(codes, levels)[:-1] for codes in (offered, link.target.codes.values))
    if match.mapping is None or not (count := int(offers.sum())):
        return None
    corner = np.full(max(link.source.codes.levels, levels), len(labels) - 1, np.int32)
    corner[labels[labels != POOLED]] = np.flatnonzero(labels != POOLED)
    copied, differ, took = match.mapping == labels, offered >= 0, offered == link.target.codes.values
    if stratum is None:
        mapped = copied[0, corner[:levels]] @ offers
    else:
        mapped = copied[stratum[differ], corner[offered[differ]]].sum()
    del offered
    rows = np.flatnonzero(differ)
    took, blocks = look_up(took, rows), blocks.take(rows)
    value = int(np.count_nonzero(took)) / count
    worth = count / blocks.inflation(took - np.float32(value), alpha)
    # In the phantom, value = κ · (the mapping gives the source's act) + (1 − κ) · without. As κ nears 1 that
    # leaves `without` open, and it falls back on how often the target plays those acts at all.
    linked, usual = coupling.value * float(mapped) / count, float(plays @ offers / plays.sum() / count)
    doubt = critical(alpha) ** 2 / worth / max(1 - coupling.value, 1e-6)
    without = (value - linked + doubt * usual) / (1 - coupling.value + doubt)
    return Adoption(
        value, binomial_limits(value * worth, (1 - value) * worth, alpha), min(max(without, 0.0), 1.0)
    )


def _offered(link: Link) -> Ints:
    """The source's act, where the target could adopt it and its last one differed; elsewhere -1."""
    (act, _), (last, levels) = link.exposure, link.own(1).codes
    closed = (act == last) | (act >= levels) | (last < 0) | ~link.own(0).known
    return np.asarray(act | -closed.view(np.int8))
