"""Cross-products of a source's residuals with a target's, by stratum and by block of rows.

Residuals are float32 with one variable in each row, and with the samples sorted by stratum and then
by block. They leave out the last label, whose residual is minus the sum of the others.
"""

import math

import numpy as np

from emmy._base.types import Floats, Ints, Mask
from emmy._kernels.jit import kernel
from emmy._kernels.regression import products, times_transposed, whiten


@kernel
def scatter(design: Floats, places: Ints, out: Floats) -> Floats:
    """Each sample moved to its place. Reading in order and writing to a few streams is kind to the cache."""
    for v in range(len(design)):
        row, source = out[v], design[v]
        for i in range(len(places)):
            row[np.uint32(places[i])] = source[i]
    return out


@kernel
def _add_overlaps(scores: Floats, blocks: Ints, a: Floats, b: Floats, rows: int, out: Floats) -> float:
    """Whiten each block's score [y, x], add their inner products to `out`, and return the trace added."""
    white = np.empty((len(blocks), len(a) * len(b)))
    for g in range(len(blocks)):
        cross = times_transposed(b, times_transposed(a, scores[g]))
        for i in range(len(b)):
            for j in range(len(a)):
                white[g, i * len(a) + j] = cross[i, j] * math.sqrt(rows - 1)
    inner = times_transposed(white, white)
    trace = 0.0
    for g in range(len(blocks)):
        trace += inner[g, g]
        for h in range(len(blocks)):
            out[blocks[g], blocks[h]] += inner[g, h]
    return trace


@kernel
def block_overlaps(
    x: Floats, y: Floats, starts: Ints, live: Mask, block: Ints, blocks: int
) -> tuple[Floats, Floats, Floats]:
    """Inner products between the blocks' whitened scores: [0] pooled, and [1] within strata.

    Each matrix sums to a χ² statistic. Also gives, for each of the two, [degrees of freedom, the
    share of the statistic that centring the strata puts between blocks], and the pooled x xᵀ.
    """
    overlaps = np.zeros((2, blocks, blocks))
    notes = np.zeros((2, 2))
    xx, yy = np.zeros((len(x), len(x))), np.zeros((len(y), len(y)))
    pooled = np.zeros((blocks, len(y), len(x)))
    scores = np.empty((blocks, len(y), len(x)))
    present = np.empty(blocks, np.int64)
    rows, centred = 1, 0.0
    for z in range(len(live)):
        if not live[z]:
            continue
        start, stop = starts[z], starts[z + 1]
        a, b = products(x, x, start, stop, True), products(y, y, start, stop, True)
        _add(xx, a, 1.0)
        _add(yy, b, 1.0)
        seen, first, together = 0, start, 0.0
        for i in range(start + 1, stop + 1):
            if i == stop or block[i] != block[first]:
                cross = products(y, x, first, i, False)
                _add(scores[seen], cross, 0.0)
                _add(pooled[block[first]], cross, 1.0)
                present[seen] = block[first]
                together += ((i - first) / (stop - start)) ** 2
                seen, first = seen + 1, i
        rows += stop - start - 1
        centred += 1 - together
        if len(live) > 1:
            a, b = whiten(a), whiten(b)
            trace = _add_overlaps(scores, present[:seen], a, b, stop - start, overlaps[1])
            notes[1, 0] += len(a) * len(b)
            notes[1, 1] += trace * (1 - together) / (stop - start - 2 + together)
    for g in range(blocks):
        present[g] = g
    a, b = whiten(xx), whiten(yy)
    trace = _add_overlaps(pooled, present, a, b, rows, overlaps[0])
    notes[0, 0] = len(a) * len(b)
    notes[0, 1] = trace * centred / max(rows - 1 - centred, 0.5)
    return overlaps, notes, xx


@kernel
def flip_moments(overlaps: Floats, material: float) -> tuple[float, float, float, float, float, int]:
    """The sum of `overlaps`; its mean, variance and third moment under random flips of the blocks' signs;
    how many blocks' worth of evidence there is; and how many blocks agree, or 0 if any two do not.

    A block counts for that if its score is at least a share `material` of the largest.
    """
    between = overlaps.copy()
    own = roots = largest = 0.0
    for g in range(len(between)):
        own, roots, largest = (
            own + between[g, g],
            roots + math.sqrt(between[g, g]),
            max(largest, between[g, g]),
        )
        between[g, g] = 0
    paths = times_transposed(between, between)
    total, variance, third, counted, agree = own, 0.0, 0.0, 0, True
    least = material**2 * largest
    for g in range(len(between)):
        counted += overlaps[g, g] >= least
        for h in range(g):
            total += 2 * between[g, h]
            variance += 4 * between[g, h] ** 2
            third += 16 * between[g, h] * paths[g, h]
            agree &= between[g, h] > 0 or min(overlaps[g, g], overlaps[h, h]) < least
    return total, own, variance, third, roots**2 / max(own, 1e-300), counted if agree else 0


@kernel
def _add(total: Floats, part: Floats, keep: float) -> None:
    for i in range(len(part)):
        for j in range(part.shape[1]):
            total[i, j] = part[i, j] + (total[i, j] if keep else 0.0)


@kernel
def _with_last(matrix: Floats) -> Floats:
    """Cross-products with the last label put back on both sides."""
    n, m = matrix.shape
    out = np.zeros((n + 1, m + 1))
    for i in range(n):
        for j in range(m):
            value = matrix[i, j]
            out[i, j] = value
            out[i, m] -= value
            out[n, j] -= value
            out[n, m] += value
    return out


@kernel
def match_stratum(xx: Floats, yy: Floats, yx: Floats, freedom: float, mapping: Ints, sums: Floats) -> None:
    """Fit one stratum's mapping from source to target, and add to `sums`:

    [0] the target's squares that the source explains, [1] what chance alone would, [2] the variance
    of that, [3] the mapped source's squares, [4] its product with the target, [5] the squares left,
    [6] their degrees of freedom, and [7] what [3] would be if labels shared a target only where they must.
    A stratum with no freedom left adds nothing.
    """
    basis = whiten(xx)
    rank, spare = len(basis), freedom - len(basis)
    if rank == 0 or spare < 0.5:
        return
    source, target, cross = _with_last(xx), _with_last(yy), _with_last(yx)
    white = np.zeros((len(target), rank))
    for k in range(len(target)):
        for r in range(rank):
            for j in range(len(xx)):
                white[k, r] += cross[k, j] * basis[r, j]
    explained = times_transposed(white, white)
    left = squares = 0.0
    for k in range(len(target)):
        sums[0] += explained[k, k]
        left += target[k, k] - explained[k, k]
        for m in range(len(target)):
            squares += (target[k, m] - explained[k, m]) ** 2
    # The unbiased estimate of the squared norm of the noise's covariance, for a Wishart matrix.
    norm = (squares - left**2 / spare) / ((spare - 1) * (spare + 2)) if spare >= 2 else squares / 2
    sums[1] += rank * left / spare
    sums[2] += 2 * rank * max(norm, 0.0) * (1 + rank / spare)
    sums[5] += left
    sums[6] += spare
    for j in range(len(source)):
        best = 0
        for k in range(len(target)):
            if cross[k, j] > cross[best, j] + 1e-4:
                best = k
        mapping[j] = best
        sums[4] += cross[best, j]
    room = min((1 - 1 / len(target)) / (1 - 1 / len(source)), 1.0)
    for j in range(len(source)):
        sums[7] += source[j, j] * room
        for m in range(len(source)):
            sums[3] += source[j, m] * (mapping[j] == mapping[m])


@kernel
def match_strata(x: Floats, y: Floats, starts: Ints, live: Mask) -> tuple[Ints, Floats]:
    """`match_stratum` for each stratum: the mappings, and the sums."""
    mappings = np.zeros((len(live), len(x) + 1), np.int8)
    sums = np.zeros(8)
    for z in range(len(live)):
        if live[z]:
            start, stop = starts[z], starts[z + 1]
            xx, yy = products(x, x, start, stop, True), products(y, y, start, stop, True)
            match_stratum(xx, yy, products(y, x, start, stop, False), stop - start - 1.0, mappings[z], sums)
    return mappings, sums


@kernel
def row_products(a: Floats, b: Floats) -> Floats:
    """Each sample's inner product of two residuals, over all the labels, the last included."""
    out = np.empty(a.shape[1], np.float32)
    sum_a, sum_b = np.empty(1024, np.float32), np.empty(1024, np.float32)
    for start in range(0, len(out), 1024):
        part = out[start : start + 1024]
        part[:] = 0
        sum_a[:] = 0
        sum_b[:] = 0
        for v in range(len(a)):
            p, q = a[v, start : start + 1024], b[v, start : start + 1024]
            for i in range(len(part)):
                part[i] += p[i] * q[i]
                sum_a[i] += p[i]
                sum_b[i] += q[i]
        for i in range(len(part)):
            part[i] += sum_a[i] * sum_b[i]
    return out


@kernel
def agreement(a: Floats, b: Floats, y: Floats, starts: Ints) -> float:
    """The inner product of y aᵀ with y bᵀ, per row, summed over the strata."""
    total = 0.0
    for z in range(len(starts) - 1):
        start, stop = starts[z], starts[z + 1]
        p, q = _with_last(products(y, a, start, stop, False)), _with_last(products(y, b, start, stop, False))
        for i in range(len(p)):
            for j in range(p.shape[1]):
                total += p[i, j] * q[i, j] / (stop - start)
    return total
