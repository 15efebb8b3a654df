"""Measurements as normal scores and as bins, neither of which skew or outliers can move."""

import numpy as np
from scipy import special

from emmy._base.types import Floats
from emmy._estimators.columns import Codes, compact

MOST_BINS = 12
_CUTS = np.linspace(-4, 4, 65)
_PASSES = 20


def normal_scores(numbers: Floats) -> Floats:
    """Each number's place in a normal sample of that size. Ties share their mean, and NaN stays.

    >>> normal_scores(np.array([1e9, 0.0, 0.0, np.nan])).round(2).tolist()
    [0.97, -0.48, -0.48, nan]
    """
    known = ~np.isnan(numbers)
    _, rank, counts = np.unique(numbers[known], return_inverse=True, return_counts=True)
    scores = np.full(numbers.shape, np.nan)
    if len(rank):
        ordered = special.ndtri((np.arange(len(rank)) + 0.5) / len(rank))
        scores[known] = (np.add.reduceat(ordered, np.cumsum(counts) - counts) / counts)[rank]
    return scores


def common_scores(numbers: Floats) -> Floats:
    """Numbers [agent, row] on the one rising scale that makes each agent's as nearly normal as it can.

    The normal scores of the pool will not do: they stretch a steady agent and squeeze a noisy one, and so
    bend the slope between them. On the right scale, the probit of each agent's share below a cut is a
    straight line in that cut. So the lines and the cuts are fitted to each other in turn. Where the agents'
    ranges do not meet, ranks say nothing of their spreads, and the scale stays that of the pool.

    >>> steady, noisy = common_scores(np.exp(np.random.default_rng(0).normal(0, [1, 4], (50_000, 2)).T))
    >>> round(float(noisy.std() / steady.std()))
    4
    """
    pooled = normal_scores(numbers)
    below = np.array([np.searchsorted(np.sort(own), [*_CUTS, np.inf]) for own in pooled], float)
    rows, total = below[:, -1:], below[:, -1].sum()
    passed, first = np.unique(below.sum(axis=0), return_index=True)
    inner = (passed > 0) & (passed < total)
    if inner.sum() < 2:
        return pooled
    start, share = special.ndtri(passed[inner] / total), below[:, first[inner]] / np.maximum(rows, 1)
    probit = special.ndtri(np.clip(share, 1e-15, 1 - 1e-15))
    weight = rows * np.exp(-(probit**2)) / np.maximum(share * (1 - share), 1e-15)  # its inverse variance
    weight += 1e-9

    def mean(values: Floats, axis: int = 1) -> Floats:
        return np.asarray((weight * values).sum(axis, keepdims=True) / weight.sum(axis, keepdims=True))

    cuts, probit = start[None], probit - mean(probit)
    for _ in range(_PASSES):
        cuts = mean(mean(cuts) + probit * mean(probit * cuts) / (mean(probit**2) + 1e-9), axis=0)
    steps = np.maximum(np.diff(cuts[0]), np.diff(start) / _PASSES)  # so that the order stays
    scores = pooled + np.interp(pooled, start, np.cumsum([0, *steps]) - start)
    return np.asarray((scores - np.nanmean(scores)) / np.nanstd(scores))


def binned(numbers: Floats, columns: int = 1) -> Codes:
    """Bins of about equal counts: so many that `columns` like this, crossed, give ∜rows cells."""
    missing = np.isnan(numbers)
    ordered = np.sort(numbers[~missing])
    bins = int(np.clip(len(ordered) ** (0.25 / columns), 2, MOST_BINS))
    keys = -missing.astype(np.int32)
    if len(ordered):
        cuts = ordered[(np.arange(1, bins) / bins * (len(ordered) - 1)).astype(int)]
        # A heap of ties at the top must not swallow the bin below it.
        keys += (numbers > np.minimum(cuts, np.nextafter(ordered[-1], -np.inf))[:, None]).sum(0, np.int8)
    return compact(keys, bins)[0]


def quantiles(numbers: Floats, shares: Floats) -> Floats:
    """As `np.quantile` along the last axis, which takes ten times as long as a sort to find several."""
    ordered, places = np.sort(numbers), shares * (numbers.shape[-1] - 1)
    below, above = (ordered[..., near(places).astype(int)] for near in (np.floor, np.ceil))
    return np.asarray(below + (above - below) * (places % 1))
