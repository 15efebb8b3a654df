"""Cross-products kept apart by cell."""

import numpy as np

from emmy._base.types import Floats, Ints, Mask
from emmy._kernels.compiled.regression import add_products, slopes_on
from emmy._kernels.jit import kernel

_CHUNK = 256


@kernel
def add_cell_products(design: Floats, order: Ints, starts: Ints, out: Floats) -> None:
    width = len(design)
    buffer = np.empty((width, _CHUNK))
    for cell in range(len(out)):
        if starts[cell] == starts[cell + 1]:
            continue
        for start in range(starts[cell], starts[cell + 1], _CHUNK):
            count = min(_CHUNK, starts[cell + 1] - start)
            for j in range(width):
                for i in range(count):
                    buffer[j, i] = design[j, np.uint64(order[np.uint64(start + i)])]
            add_products(buffer, buffer, 0, count, True, out[cell])
        for j in range(width):
            for k in range(j):
                out[cell, k, j] = out[cell, j, k]


@kernel
def partial_products(gram: Floats, parts: Mask, held: Ints, own: Ints, width: int) -> Floats:
    used, blocks, fixed = np.concatenate((held, own)), gram.shape[1], len(held)
    out, half = np.zeros((len(parts), blocks, width, len(own))), np.empty(len(used))
    for part in range(len(parts)):
        some, whole = np.zeros((blocks, len(used), len(used))), np.zeros((len(used), len(used)))
        for kind in range(len(gram)):
            for block in range(blocks * parts[part, kind]):
                for i in range(len(used)):
                    for j in range(len(used)):
                        value = gram[kind, block, np.uint64(used[i]), np.uint64(used[j])]
                        some[block, i, j] += value
                        whole[i, j] += value
        slopes = slopes_on(whole, np.arange(fixed), np.arange(fixed, len(used)))[0]
        for block in range(blocks):
            for i in range(width):
                for j in range(len(used)):
                    half[j] = _less_fit(some[block, j], slopes[i], i)
                for k in range(len(own)):
                    out[part, block, i, k] = _less_fit(half, slopes[k], k)
    return out


@kernel
def _less_fit(row: Floats, slopes: Floats, own: int) -> float:
    left = row[len(slopes) + own]
    for j in range(len(slopes)):
        left -= slopes[j] * row[j]
    return float(left)


@kernel
def cross_by_cell(x: Floats, y: Floats, cell: Ints, count: int) -> Floats:
    out = np.zeros((count, 2 + len(x) * len(y)))
    squares = np.empty((2, _CHUNK), np.float32)
    for first in range(0, len(cell), _CHUNK):
        part, own, other = cell[first : first + _CHUNK], squares[0], squares[1]
        size, start = np.uint64(len(part)), np.uint64(0)
        _square_lengths(x, first, own[:size])
        _square_lengths(y, first, other[:size])
        while start < size:
            at, stop, xx, xxyy = np.uint32(part[start]), start, 0.0, 0.0
            while stop < size and part[stop] == part[start]:
                xx, xxyy, stop = xx + own[stop], xxyy + own[stop] * other[stop], stop + np.uint64(1)
            out[at, 0] += xx
            out[at, 1] += xxyy
            for i in range(len(x)):
                for j in range(len(y)):
                    total = np.float32(0)
                    for t in range(np.uint64(first) + start, np.uint64(first) + stop):
                        total += x[i, t] * y[j, t]
                    out[at, 2 + i * len(y) + j] += total
            start = stop
    return out


@kernel
def _square_lengths(x: Floats, first: int, out: Floats) -> None:
    out[:] = 0
    for i in range(len(x)):
        row = x[i, first:]
        for t in range(len(out)):
            out[t] += row[t] ** 2
