"""Number, count and move rows. A code of -1 is missing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from emmy._base.types import Floats, Ints
from emmy._kernels.tiers import has_twin


@has_twin
def renumber(keys: Ints, size: int) -> tuple[Ints, Ints]:
    """Number keys below `size` in order of appearance; also give each number's first row."""
    rows, places = len(keys), np.maximum(keys, -1, dtype=np.intp)
    first = np.full(size + 1, rows)
    np.minimum.at(first, places, np.arange(rows))
    first = np.sort(first[:-1][first[:-1] < rows])
    number = np.full(size + 1, -1, np.int32)
    number[places[first]] = np.arange(len(first))
    return number.take(places), first


@has_twin
def renumber_pairs(a: Ints, b: Ints, a_levels: int, b_levels: int) -> tuple[Ints, int]:
    """Number the pairs (a, b) in order of appearance, with -1 where either is; and count them."""
    codes, first = renumber((a * np.int64(b_levels) + b) | ((a | b) >> 31), a_levels * b_levels)
    return codes, len(first)


@has_twin
def cell_keys(
    source: Ints, target: Ints, given: Ints, age: Ints, shape: tuple[int, int, int, int, int]
) -> tuple[Ints, Ints]:
    """The rows with nothing missing, and each one's place in the table [given and history, source, target].

    `shape` is the lag, the history, the least age, and the source's and the target's levels.
    """
    lag, history, reach, sources, targets = shape
    signs = age[reach:] - np.int32(reach)
    keys = np.zeros(len(signs), np.int64)
    parts = [(given, 0, 1)] * bool(len(given)) + [(target, back, targets) for back in range(1, history + 1)]
    for codes, back, levels in [*parts, (source, lag, sources), (target, 0, targets)]:
        part = codes[reach - back :][: len(keys)]
        keys *= levels
        keys += part
        signs |= part
    rows = np.flatnonzero(signs >= 0)
    return rows + reach, keys.take(rows)


@has_twin
def moved(rows: Ints, age: Ints, back: int) -> Ints:
    """The row `back` steps before each (after, if negative); -1 outside its episode, and for -1."""
    return fetch(earlier(np.arange(len(age), dtype=np.int32), age, back), rows)


@has_twin
def earlier(values: Ints, age: Ints, back: int) -> Ints:
    """For each row, the value `back` steps before it (after, if negative); -1 outside its episode."""
    out, steps = np.full_like(values, -1), min(abs(back), len(age))
    now, then = (slice(steps, None), slice(len(age) - steps))[:: 1 if back >= 0 else -1]
    out[now] = values[then] | -(age[steps:] < steps).view(np.int8)
    return out


@has_twin
def fetch(values: Ints, rows: Ints) -> Ints:
    """values[rows], and -1 for a row of -1."""
    return values.take(rows) | -(rows < 0).view(np.int8) if len(values) else rows.astype(values.dtype)


@has_twin
def coarsening(codes: Ints, levels: int, coarser: Ints) -> Ints:
    """For each level, the coarser code that its rows share."""
    out = np.zeros(levels, np.int32)
    out[codes] = coarser
    return out


@has_twin
def run_totals(codes: Ints, values: Floats, levels: int) -> Floats:
    """[sum, code]: the rows, their sum and their sum of squares, for codes that mostly come in runs."""
    starts, exact = run_starts(codes), values.astype(np.float64)
    sums = np.diff(starts), np.add.reduceat(exact, starts[:-1]), np.add.reduceat(exact**2, starts[:-1])
    return np.array([np.bincount(codes[starts[:-1]], one, levels) for one in sums])


@has_twin
def straddling(codes: Ints, levels: int, blocks: Ints) -> int:
    """How many codes occur in more than one block."""
    places, one = codes.astype(np.intp), np.empty(levels, blocks.dtype)
    one[places] = blocks
    mixed = np.zeros(levels + 1, bool)
    mixed[places | -(one.take(places) == blocks).view(np.int8)] = True
    return int(np.count_nonzero(mixed[:-1]))


@has_twin
def tally(codes: Ints, levels: int) -> Ints:
    """How often each code occurs, and in one more place at the end, how often -1 does."""
    counts = np.bincount(np.add(codes, 1, dtype=np.intp), minlength=levels + 2)
    counts[-1] = counts[0]
    return counts[1:]


@has_twin
def look_up(table: NDArray[Any], codes: Ints) -> NDArray[Any]:
    """table[codes]."""
    return table.take(codes)


@has_twin
def group(codes: Ints, levels: int) -> tuple[Ints, Ints]:
    """The rows in order of their code, and where each code starts. Narrow codes get a radix sort."""
    order = np.argsort(codes.astype(np.min_scalar_type(levels)), kind="stable")
    return order, np.append(0, np.bincount(codes, minlength=levels).cumsum())


def run_starts(codes: Ints, rise: int = 0) -> Ints:
    """Where each run starts, and then the number of codes. In a run, each is `rise` more than the last."""
    expected = codes[:-1] + rise if rise else codes[:-1]
    return np.concatenate(([0], np.flatnonzero(codes[1:] != expected) + 1, [len(codes)]))
