"""Least squares on one-hot labels. A design is float32, with one variable in each of its rows."""

import math

import numpy as np

from emmy._base.types import Floats, Ints
from emmy._kernels.jit import kernel

_CHUNK = 1024  # samples summed in float32, in cache, before they join a float64 total

NEGLIGIBLE = 0.02
"""A sum of squares under this is rounding: one sample that differs from the rest gives 0.5 or more."""
_RELATIVE = 3e-6  # the same, as a share of the variable's own sum of squares


@kernel
def shifted(codes: Ints, age: Ints, rows: Ints, back: int) -> Ints:
    """The int8 codes `back` steps before each row (after, if negative); -1 outside its episode."""
    out = np.empty(len(rows), np.int8)
    ahead = max(-back, 0)
    for i in range(len(rows)):
        later = rows[i] + ahead
        inside = later < len(age) and age[np.uint64(later)] >= abs(back)
        out[i] = codes[np.uint64(rows[i] - back)] if inside else -1
    return out


@kernel
def _shares(codes: Ints, level: int) -> tuple[float, float]:
    """The share of the known codes that equal `level`, and the share of all that are known."""
    hits = known = np.int32(0)
    for i in range(len(codes)):
        hits = np.int32(hits + (codes[i] == np.int8(level)))
        known = np.int32(known + (codes[i] >= 0))
    return float(hits / max(known, np.int32(1))), float(known / len(codes))


@kernel
def add_one_hot(codes: Ints, weight: float, out: Floats) -> None:
    """out[k] += weight where the code is k. A missing code counts as the average of the others."""
    known = 0.0
    for level in range(len(out)):
        share, known = _shares(codes, level) if known < 1 else (0.0, 1.0)
        row, k, full, usual = out[level], np.int8(level), np.float32(weight), np.float32(weight * share)
        for i in range(len(codes)):
            row[i] += full * np.float32(codes[i] == k) + usual * np.float32(codes[i] < 0)


@kernel
def running_means(codes: Ints, age: Ints, rows: Ints, back: int, keep: float, out: Floats) -> None:
    """Each label's exponentially weighted excess over its usual share, up to `back` steps before each row."""
    # For each step, bit 0: whether it goes on from the last; bit 1: whether a row reads the state after it;
    # bit 2: whether that row lies in the same episode.
    marks = np.empty(len(codes), np.uint8)
    for t in range(len(codes)):
        marks[t] = age[t] > 0
    first = 0
    for i in range(len(rows)):
        if rows[i] < back:
            first += 1
        else:
            marks[np.uint64(rows[i] - back)] |= 2 + 4 * (age[np.uint64(rows[i])] >= back)
    marks = marks[: max(rows[-1] - back + 1, 0)]
    step = np.zeros(256, np.float32)  # by code, as a byte: a missing one is 255, and adds nothing
    fade, shown = np.array([0, keep], np.float32), np.array([0, 1], np.float32)
    for level in range(len(out)):
        step[:128] = -(1 - keep) * _shares(codes, level)[0]
        step[level] += 1 - keep
        row, state, i = out[level], np.float32(0), first
        for t in range(len(marks)):
            state = fade[np.uint8(marks[t] & 1)] * state + step[np.uint8(codes[t])]
            row[np.uint64(i)] = state * shown[np.uint8(marks[t] >> 2)]
            i += (marks[t] >> 1) & 1


@kernel
def remove_levels(
    row: Floats, codes: Ints, runs: Ints, rising: bool, weights: Floats, means: Floats
) -> float:
    """Subtract each level's mean from a variable, and return the sum of squares removed.

    `weights` is 1 / each level's size. If `runs` is not empty, it cuts the samples into stretches in
    which the level is constant (an episode) or, if `rising`, goes up by one (the rounds); these
    vectorise.
    """
    means[:] = 0
    for r in range(len(runs) - 1):
        part, level = row[runs[r] : runs[r + 1]], codes[runs[r]]
        if rising:
            sums = means[level : level + len(part)]
            for i in range(len(part)):
                sums[i] += part[i]
        else:
            total = 0.0
            for i in range(len(part)):
                total += part[i]
            means[level] += total
    if not len(runs):
        for i in range(len(row)):
            means[np.uint32(codes[i])] += row[i]
    removed = 0.0
    for level in range(len(means)):
        removed += means[level] ** 2 * weights[level]
        means[level] *= weights[level]
    for r in range(len(runs) - 1):
        part, level = row[runs[r] : runs[r + 1]], codes[runs[r]]
        if rising:
            sums = means[level : level + len(part)]
            for i in range(len(part)):
                part[i] -= np.float32(sums[i])
        else:
            mean = np.float32(means[level])
            for i in range(len(part)):
                part[i] -= mean
    if not len(runs):
        for i in range(len(row)):
            row[i] -= np.float32(means[np.uint32(codes[i])])
    return removed


@kernel
def remove_levels_from_all(design: Floats, codes: Ints, runs: Ints, rising: bool, weights: Floats) -> float:
    """`remove_levels` on every variable; returns the most that any lost."""
    means = np.empty(len(weights))
    most = 0.0
    for v in range(len(design)):
        most = max(most, remove_levels(design[v], codes, runs, rising, weights, means))
    return most


@kernel
def add_products(a: Floats, b: Floats, start: int, stop: int, lower: bool, out: Floats) -> None:
    """out += a bᵀ over some samples; if `lower`, only the entries up to the diagonal are sure to be."""
    for i in range(0, len(a), 2):
        i1 = min(i + 1, len(a) - 1)
        p, q = a[i, start:stop], a[i1, start:stop]
        width = i1 + 1 if lower else len(b)
        for j in range(0, width, 3):
            j1, j2 = min(j + 1, width - 1), min(j + 2, width - 1)
            u, v, w = b[j, start:stop], b[j1, start:stop], b[j2, start:stop]
            pu = pv = pw = qu = qv = qw = np.float32(0)
            for t in range(len(p)):
                pu += p[t] * u[t]
                pv += p[t] * v[t]
                pw += p[t] * w[t]
                qu += q[t] * u[t]
                qv += q[t] * v[t]
                qw += q[t] * w[t]
            second = i1 > i
            out[i, j] += pu
            out[i1, j] += qu * second
            out[i, j1] += pv * (j1 > j)
            out[i1, j1] += qv * (second and j1 > j)
            out[i, j2] += pw * (j2 > j1)
            out[i1, j2] += qw * (second and j2 > j1)


@kernel
def products(a: Floats, b: Floats, start: int, stop: int, same: bool) -> Floats:
    """a bᵀ over some samples. `same` says that b is a, which halves the work."""
    out = np.zeros((len(a), len(b)))
    for first in range(start, stop, _CHUNK):
        add_products(a, b, first, min(first + _CHUNK, stop), same, out)
    if same:
        for i in range(len(a)):
            for j in range(i):
                out[j, i] = out[i, j]
    return out


@kernel
def subtract_fit(out: Floats, design: Floats, used: Ints, slopes: Floats) -> None:
    """out -= slopesᵀ design[used]."""
    last = len(used) - 1
    for start in range(0, out.shape[1], _CHUNK):
        stop = min(start + _CHUNK, out.shape[1])
        for j in range(0, len(used), 4):
            j1, j2, j3 = min(j + 1, last), min(j + 2, last), min(j + 3, last)
            p, q = design[used[j], start:stop], design[used[j1], start:stop]
            u, v = design[used[j2], start:stop], design[used[j3], start:stop]
            for i in range(len(out)):
                row = out[i, start:stop]
                a, b = np.float32(slopes[j, i]), np.float32(slopes[j1, i] * (j1 > j))
                c, d = np.float32(slopes[j2, i] * (j2 > j1)), np.float32(slopes[j3, i] * (j3 > j2))
                for t in range(len(row)):
                    row[t] -= a * p[t] + b * q[t] + c * u[t] + d * v[t]


@kernel
def whiten(gram: Floats) -> Floats:
    """W with W gram Wᵀ = I, so that Wᵀ W inverts `gram`. Variables that add nothing are passed over."""
    size = len(gram)
    basis = np.zeros((size, size))
    rank = 0
    for j in range(size):
        new = basis[rank]
        new[:] = 0
        new[j] = 1
        left = gram[j, j]
        for r in range(rank):
            overlap = 0.0
            for k in range(j):
                overlap += basis[r, k] * gram[j, k]
            left -= overlap**2
            for k in range(j):
                new[k] -= overlap * basis[r, k]
        if left > NEGLIGIBLE + _RELATIVE * gram[j, j]:
            for k in range(j + 1):
                new[k] /= math.sqrt(left)
            rank += 1
    return basis[:rank]


@kernel
def times_transposed(a: Floats, b: Floats) -> Floats:
    """a bᵀ for small matrices, without loading a BLAS."""
    out = np.zeros((len(a), len(b)))
    for i in range(len(a)):
        for j in range(len(b)):
            total = 0.0
            for k in range(a.shape[1]):
                total += a[i, k] * b[j, k]
            out[i, j] = total
    return out
