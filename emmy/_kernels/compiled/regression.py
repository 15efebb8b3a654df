"""Least squares. A design is float32, with one variable in each of its rows."""

import numpy as np

from emmy._base.types import Floats, Ints
from emmy._kernels.jit import kernel
from emmy._kernels.regression import NEGLIGIBLE, RELATIVE

_CHUNK = 1024  # samples summed in float32, in cache, before they join a float64 total


@kernel
def gather(table: Floats, places: Ints, out: Floats) -> None:
    last = np.uint32(table.shape[1] - 1)
    for j in range(len(out)):
        values, column = table[j], out[j]
        for i in range(len(places)):
            column[i] = values[min(np.uint32(places[i]), last)]


@kernel
def corners(table: Floats, places: Ints, out: Floats) -> None:
    for j in range(len(out)):
        corner, column = np.int8(min(j + 1, table.shape[1] - 1)), out[j]
        below, own, above = table[j, 0], table[j, corner], table[j, max(table.shape[1] - 2, 0)]
        for i in range(len(places)):
            at = places[i]
            column[i] = np.float32(0) if at < 0 else below if at < corner else own if at == corner else above


@kernel
def running_means(
    table: Floats, index: Ints, age: Ints, weights: Floats, rows: Ints, back: int, out: Floats
) -> None:
    """Each sum waits for its last step, so two dimensions are taken side by side."""
    zero, one = np.float32(0), np.float32(1)
    missing, oldest = np.uint32(table.shape[1] - 1), np.uint32(weights.shape[1] - 1)
    for j in range(0, len(table), 2):
        k, t = min(j + 1, len(table) - 1), 0
        p = q = u = v = zero
        for i in range(len(rows)):
            row = rows[i] - back
            if rows[i] < 0 or age[np.uint32(rows[i])] < back:
                out[0, j, i] = out[1, j, i] = out[0, k, i] = out[1, k, i] = zero
                continue
            if row != t and (row < t - 1 or row - t > min(age[row], oldest)):
                t, p, q, u, v = row - min(age[row], oldest), zero, zero, zero, zero
            while t <= row:
                place, old = min(np.uint32(index[np.uint64(t)]), missing), np.uint32(age[np.uint64(t)])
                a, b = weights[0, min(old, oldest)], weights[1, min(old, oldest)]
                x, y, t = table[j, place], table[k, place], t + 1
                p, q = p * (one - a) + a * x, q * (one - b) + b * x
                u, v = u * (one - a) + a * y, v * (one - b) + b * y
            out[0, j, i], out[1, j, i], out[0, k, i], out[1, k, i] = p, q, u, v


@kernel
def add_level_totals(left: Floats, codes: Ints, out: Floats) -> None:
    for i in range(len(codes)):
        cell, squares = np.uint32(codes[i]), 0.0
        for j in range(len(left)):
            out[cell, j + 2] += left[j, i]
            squares += left[j, i] ** 2
        out[cell, 0] += 1
        out[cell, 1] += squares


@kernel
def add_level_sums(design: Floats, codes: Ints, runs: Ints, rising: bool, out: Floats) -> None:
    for v in range(len(design)):
        row, sums = design[v], out[v]
        for r in range(len(runs) - 1):
            part, level = row[runs[r] : runs[r + 1]], codes[runs[r]]
            if rising:
                some = sums[level : level + len(part)]
                for i in range(len(part)):
                    some[i] += part[i]
            else:
                total = 0.0
                for i in range(len(part)):
                    total += part[i]
                sums[level] += total
        if not len(runs):
            for i in range(len(row)):
                sums[np.uint32(codes[i])] += row[i]


@kernel
def subtract_levels(design: Floats, codes: Ints, runs: Ints, rising: bool, effects: Floats) -> None:
    for v in range(len(design)):
        row, own = design[v], effects[v]
        for r in range(len(runs) - 1):
            part, level = row[runs[r] : runs[r + 1]], codes[runs[r]]
            if rising:
                some = own[level : level + len(part)]
                for i in range(len(part)):
                    part[i] -= some[i]
            else:
                effect = own[level]
                for i in range(len(part)):
                    part[i] -= effect
        if not len(runs):
            for i in range(len(row)):
                row[i] -= own[np.uint32(codes[i])]


@kernel
def add_products(a: Floats, b: Floats, start: int, stop: int, lower: bool, out: Floats) -> None:
    """out += a bᵀ over some samples; if `lower`, only the entries up to the diagonal are sure to be."""
    for i in range(0, len(a), 2):
        i1 = min(i + 1, len(a) - 1)
        width = i1 + 1 if lower else len(b)
        for j in range(0, width, 3):
            j1, j2 = min(j + 1, width - 1), min(j + 2, width - 1)
            pu = pv = pw = qu = qv = qw = a.dtype.type(0)
            for t in range(np.uint64(start), np.uint64(stop)):
                p, q, u, v, w = a[i, t], a[i1, t], b[j, t], b[j1, t], b[j2, t]
                pu, pv, pw = pu + p * u, pv + p * v, pw + p * w
                qu, qv, qw = qu + q * u, qv + q * v, qw + q * w
            second = i1 > i
            out[i, j] += pu
            out[i1, j] += qu * second
            out[i, j1] += pv * (j1 > j)
            out[i1, j1] += qv * (second and j1 > j)
            out[i, j2] += pw * (j2 > j1)
            out[i1, j2] += qw * (second and j2 > j1)


@kernel
def products(a: Floats, b: Floats, start: int, stop: int, same: bool) -> Floats:
    out = np.zeros((len(a), len(b)))
    for first in range(start, stop, _CHUNK):
        add_products(a, b, first, min(first + _CHUNK, stop), same, out)
    if same:
        for i in range(len(a)):
            for j in range(i):
                out[j, i] = out[i, j]
    return out


@kernel
def subtract_fit(out: Floats, design: Floats, slopes: Floats, first: int, end: int) -> None:
    last = len(design) - 1
    for start in range(first, end, _CHUNK):
        stop = min(start + _CHUNK, end)
        for j in range(0, len(design), 4):
            j1, j2, j3 = min(j + 1, last), min(j + 2, last), min(j + 3, last)
            p, q = design[j, start:stop], design[j1, start:stop]
            u, v = design[j2, start:stop], design[j3, start:stop]
            for i in range(len(out)):
                row = out[i, start:stop]
                a, b = np.float32(slopes[j, i]), np.float32(slopes[j1, i] * (j1 > j))
                c, d = np.float32(slopes[j2, i] * (j2 > j1)), np.float32(slopes[j3, i] * (j3 > j2))
                for t in range(len(row)):
                    row[t] -= a * p[t] + b * q[t] + c * u[t] + d * v[t]


@kernel
def whiten(gram: Floats) -> Floats:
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
        if left > NEGLIGIBLE + RELATIVE * gram[j, j]:
            for k in range(j + 1):
                new[k] /= np.sqrt(left)
            rank += 1
    return basis[:rank]


@kernel
def slopes_on(gram: Floats, held: Ints, own: Ints) -> tuple[Floats, int]:
    """[of own, of held]: the least-squares slopes; and how many of the variables `held` count."""
    squares, slopes = np.empty((len(held), len(held))), np.zeros((len(own), len(held)))
    for i in range(len(held)):
        for j in range(len(held)):
            squares[i, j] = gram[held[i], held[j]]
    basis, cross = whiten(squares), np.empty(len(held))
    for k in range(len(own)):
        for j in range(len(held)):
            cross[j] = gram[held[j], own[k]]
        for r in range(len(basis)):
            along = 0.0
            for j in range(len(held)):
                along += basis[r, j] * cross[j]
            for j in range(len(held)):
                slopes[k, j] += basis[r, j] * along
    return slopes, len(basis)


@kernel
def fit_slopes(grams: Floats, held: Ints, own: Ints) -> tuple[Floats, int]:
    slopes, ranks = np.zeros((len(grams), grams.shape[1], len(own))), 0
    for part in range(len(grams)):
        some, rank = slopes_on(grams[part], held, own)
        ranks += rank
        for k in range(len(own)):
            for j in range(len(held)):
                slopes[part, held[j], k] = some[k, j]
    return slopes, ranks
