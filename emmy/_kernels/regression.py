"""Least squares. A design is float32, with one variable in each of its rows."""

import numpy as np
from scipy.linalg import lapack

from emmy._base.types import Floats, Ints
from emmy._kernels.counting import moved
from emmy._kernels.tiers import has_twin

NEGLIGIBLE = 0.02
"""A sum of squares under this is rounding: one sample that differs from the rest gives 0.5 or more."""
RELATIVE = 3e-6  # the same, as a share of the variable's own sum of squares
_CHUNK = 4096  # samples that are widened to float64 at once, in cache


@has_twin
def gather(table: Floats, places: Ints, out: Floats) -> None:
    """out = table[:, places]. A -1 finds the last place, which is for missing."""
    table.take(places, axis=1, out=out, mode="wrap")


@has_twin
def corners(table: Floats, places: Ints, out: Floats) -> None:
    """The same for Helmert's contrasts, in which row j is constant up to place j, and from place j + 2."""
    gather(table, places, out)


@has_twin
def running_means(
    table: Floats, index: Ints, age: Ints, weights: Floats, rows: Ints, back: int, out: Floats
) -> None:
    """out[k, :, i] is a mean of table[:, index] over the episode, up to `back` steps before rows[i].

    It is 0 if there is no such step. The latest has the share weights[k, age], for two k, and what lies
    further back than the weights reach is forgotten. Every pass doubles the steps that a sum holds.
    """
    at, memory = moved(rows, age, back), weights.shape[1]
    span = slice(max(int(at.min(where=at >= 0, initial=len(age))) - memory, 0), int(at.max(initial=-1)) + 1)
    values, age = table.take(np.append(index[span], -1), axis=1), np.minimum(age[span], memory - 1)
    for shares, means in zip(weights, out, strict=True):
        sums, steps, keep = values.copy(), 1, 1 - shares[-1]
        while steps <= min(age.max(initial=0), len(age)) and keep**steps > np.finfo(np.float32).eps:
            sums[:, steps:-1] += sums[:, : -steps - 1] * ((age[steps:] >= steps) * keep**steps)
            steps *= 2
        sums[:, :-1] *= shares.take(age)
        sums.take(np.maximum(at - span.start, -1), axis=1, out=means, mode="wrap")


@has_twin
def add_level_totals(left: Floats, codes: Ints, out: Floats) -> None:
    """To out[level, sum]: the rows, their squares, and then each variable."""
    places = codes.astype(np.intp)
    for sums, one in zip(out.T, (None, (left**2).sum(axis=0), *left), strict=True):
        sums += np.bincount(places, one, len(out))


@has_twin
def add_level_sums(design: Floats, codes: Ints, runs: Ints, rising: bool, out: Floats) -> None:
    """To out[variable, level].

    If `runs` is not empty, it cuts the samples into stretches in which the level is constant (an episode)
    or, if `rising`, goes up by one (the rounds).
    """
    places = codes.astype(np.intp)
    if len(runs) and not rising:
        places, design = places[runs[:-1]], np.add.reduceat(design, runs[:-1], axis=1)
    for row, sums in zip(design, out, strict=True):
        sums += np.bincount(places, row, len(sums))


@has_twin
def subtract_levels(design: Floats, codes: Ints, runs: Ints, rising: bool, effects: Floats) -> None:
    """design -= effects[:, codes]."""
    if len(runs) and not rising:
        design -= effects.take(codes[runs[:-1]], axis=1).repeat(np.diff(runs), axis=1)
    else:
        design -= effects.take(codes, axis=1, mode="clip")


@has_twin
def products(a: Floats, b: Floats, start: int, stop: int, same: bool) -> Floats:
    """a bᵀ over some samples. `same` says that b is a, and that the result may be inverted."""
    out = np.zeros((len(a), len(b)))
    for first in range(start, stop, _CHUNK):
        part = slice(first, min(first + _CHUNK, stop))
        left = a[:, part].astype(np.float64) if same else a[:, part]
        out += left @ (left if same else b[:, part]).T
    return out


@has_twin
def subtract_fit(out: Floats, design: Floats, slopes: Floats, first: int, end: int) -> None:
    """out -= slopesᵀ design, over some samples."""
    out[:, first:end] -= slopes.T.astype(np.float32) @ design[:, first:end]


@has_twin
def whiten(gram: Floats) -> Floats:
    """W with W gram Wᵀ = I, so that Wᵀ W inverts `gram`. Variables that add nothing are passed over."""
    scale = _over_rounding(gram)
    scaled = gram * scale * scale[:, None]
    if scaled.diagonal().max(initial=0) <= 1:
        return np.zeros((0, len(gram)))
    factor, pivots, rank, _ = lapack.dpstrf(scaled, 1.0, lower=True)
    basis = np.zeros((rank, len(gram)))
    basis[:, pivots[:rank] - 1] = np.tril(lapack.dtrtri(factor[:rank, :rank], lower=True)[0])
    return basis * scale


@has_twin
def fit_slopes(grams: Floats, held: Ints, own: Ints) -> tuple[Floats, int]:
    """[gram, variable, of own]: the slopes on the variables `held`, and 0 on the rest; and how many count."""
    slopes, ranks = np.zeros((*grams.shape[:2], len(own))), 0
    for gram, out in zip(grams[:, held], slopes, strict=True):
        basis = whiten(gram[:, held])
        out[held], ranks = basis.T @ (basis @ gram[:, own]), ranks + len(basis)
    return slopes, ranks


def inverses(grams: Floats) -> Floats:
    """Of a stack of such matrices, without the directions in which they hold only rounding."""
    scale = _over_rounding(grams)[..., None]
    values, vectors = eigen(grams * scale * scale.swapaxes(-2, -1))
    vectors *= scale
    return np.asarray(
        vectors * ((values > 1) / np.maximum(values, 1))[..., None, :] @ vectors.swapaxes(-2, -1)
    )


def eigen(squares: Floats) -> tuple[Floats, Floats]:
    """As `eigh`, whose checks cost far more than the work when an act has one dimension."""
    return (squares[..., 0], np.ones_like(squares)) if squares.shape[-1] == 1 else np.linalg.eigh(squares)


def _over_rounding(grams: Floats) -> Floats:
    """The factor for each variable that makes its rounding 1."""
    return np.asarray((NEGLIGIBLE + RELATIVE * grams.diagonal(axis1=-2, axis2=-1)) ** -0.5)
