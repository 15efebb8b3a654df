"""Number, count and move rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from emmy._base.types import Floats, Ints
from emmy._kernels.jit import kernel


@kernel
def renumber(keys: Ints, size: int) -> tuple[Ints, Ints]:
    number = np.zeros(size, np.int32)
    codes = np.empty(len(keys), np.int32)
    first = np.empty(min(size, len(keys)), np.int64)
    seen = 0
    for row in range(len(keys)):
        key = keys[row]
        if key < 0:
            codes[row] = -1
            continue
        if number[key] == 0:
            first[seen] = row
            seen += 1
            number[key] = seen
        codes[row] = number[key] - 1
    return codes, first[:seen]


@kernel
def renumber_pairs(a: Ints, b: Ints, a_levels: int, b_levels: int) -> tuple[Ints, int]:
    number = np.full(a_levels * b_levels + 1, -2, np.int32)
    number[0], seen = -1, 0
    codes = np.empty(len(a), np.int32)
    for row in range(len(a)):
        key = np.uint64((np.int64(a[row]) * b_levels + b[row] + 1) * ((a[row] | b[row]) >= 0))
        code = number[key]
        if code == -2:
            code = number[key] = seen
            seen += 1
        codes[row] = code
    return codes, seen


@kernel
def cell_keys(
    source: Ints, target: Ints, given: Ints, age: Ints, shape: tuple[int, int, int, int, int]
) -> tuple[Ints, Ints]:
    lag, history, reach, sources, targets = shape
    rows, keys = np.empty(len(age), np.int64), np.empty(len(age), np.int64)
    used = 0
    for t in range(len(age)):
        if age[t] < reach:
            continue
        key = signs = np.int64(given[t]) if len(given) else np.int64(0)
        for back in range(1, history + 1):
            before = target[np.uint64(t - back)]
            key, signs = key * targets + before, signs | before
        x, y = source[np.uint64(t - lag)], target[t]
        rows[np.uint64(used)], keys[np.uint64(used)] = t, (key * sources + x) * targets + y
        used += (signs | x | y) >= 0
    return rows[:used], keys[:used]


@kernel
def moved(rows: Ints, age: Ints, back: int) -> Ints:
    out = np.empty(len(rows), np.int32)
    ahead = max(-back, 0)
    for i in range(len(rows)):
        later = rows[i] + ahead
        inside = rows[i] >= 0 and later < len(age) and age[np.uint64(later)] >= abs(back)
        out[i] = rows[i] - back if inside else -1
    return out


@kernel
def earlier(values: Ints, age: Ints, back: int) -> Ints:
    out, steps = np.full_like(values, -1), min(abs(back), len(age))
    now, then, reach = out[steps * (back > 0) :], values[steps * (back < 0) :], age[steps:]
    for row in range(len(reach)):
        now[row] = then[row] | -np.int8(reach[row] < steps)
    return out


@kernel
def fetch(values: Ints, rows: Ints) -> Ints:
    out = np.empty(len(rows), values.dtype)
    for i in range(len(rows)):
        out[i] = values[np.uint64(rows[i])] if rows[i] >= 0 else -1
    return out


@kernel
def coarsening(codes: Ints, levels: int, coarser: Ints) -> Ints:
    out = np.zeros(levels, np.int32)
    for row in range(len(codes)):
        out[np.uint32(codes[row])] = coarser[row]
    return out


@kernel
def run_totals(codes: Ints, values: Floats, levels: int) -> Floats:
    totals, start = np.zeros((3, levels)), 0
    while start < len(codes):
        code, stop, total, squares = codes[start], start, 0.0, 0.0
        while stop < len(codes) and codes[np.uint64(stop)] == code:
            value = np.float64(values[np.uint64(stop)])
            stop, total, squares = stop + 1, total + value, squares + value * value
        totals[0, code] += stop - start
        totals[1, code] += total
        totals[2, code] += squares
        start = stop
    return totals


@kernel
def straddling(codes: Ints, levels: int, blocks: Ints) -> int:
    first, mixed = np.full(levels, -1, np.int32), np.zeros(levels, np.bool_)
    for row in range(len(codes)):
        code = np.uint32(codes[row])
        if first[code] < 0:
            first[code] = blocks[row]
        mixed[code] |= first[code] != blocks[row]
    return int(mixed.sum())


@kernel
def tally(codes: Ints, levels: int) -> Ints:
    """Each addition to a place waits for the last, so four rows in turn have places of their own."""
    lanes = 4 if levels * 64 < len(codes) else 1
    counts = np.zeros((lanes, levels + 1), np.int64)
    for row in range(len(codes)):
        counts[np.uint64(row & (lanes - 1)), min(np.uint32(codes[row]), np.uint32(levels))] += 1
    for lane in range(1, lanes):
        for level in range(levels + 1):
            counts[0, level] += counts[lane, level]
    return np.asarray(counts[0])


@kernel
def look_up(table: NDArray[Any], codes: Ints) -> NDArray[Any]:
    out = np.empty(len(codes), table.dtype)
    for i in range(len(codes)):
        out[i] = table[codes[i]]
    return out


@kernel
def group(codes: Ints, levels: int) -> tuple[Ints, Ints]:
    starts = np.zeros(levels + 1, np.int64)
    for code in codes:
        starts[code + 1] += 1
    for level in range(levels):
        starts[level + 1] += starts[level]
    free = starts.copy()
    order = np.empty(len(codes), np.int64)
    for row in range(len(codes)):
        order[free[codes[row]]] = row
        free[codes[row]] += 1
    return order, starts
