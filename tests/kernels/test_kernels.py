"""Each kernel, in NumPy and compiled, against a naive reference."""

from itertools import product
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from emmy._estimators.columns import Codes
from emmy._estimators.corrections import correction
from emmy._estimators.timeline import Timeline
from emmy._kernels import cells, counting, dense, entropies, nulls, regression, scans
from emmy._kernels.compiled.nulls import hypergeometric
from emmy._kernels.tiers import compiling
from emmy._link import design
from emmy._link.design import Design, Factor
from emmy._link.regression import Regression
from emmy._link.selection import level_spread
from emmy._link.variables import Step, Variable

RNGS = st.integers(0, 10**6).map(np.random.default_rng)


@pytest.fixture(scope="module", autouse=True, params=[False, True], ids=["numpy", "compiled"])
def tier(request):
    with compiling(request.param):
        yield


def moves(rng, levels=3):
    """int8 codes with some missing, in ragged episodes."""
    timeline = Timeline.of(rng.integers(1, 12, size=rng.integers(1, 8)))
    return rng.integers(-1, levels, size=len(timeline)).astype(np.int8), timeline


def back(codes, timeline, t, steps):
    inside = 0 <= t - steps < len(codes) and timeline.episode[t - steps] == timeline.episode[t]
    return codes[t - steps] if inside else -1


@given(st.lists(st.integers(-1, 6), min_size=1))
def test_renumber_group_and_tally(keys):
    codes, first = counting.renumber(np.array(keys), 7)
    order = list(dict.fromkeys(key for key in keys if key >= 0))
    assert codes.tolist() == [order.index(key) if key >= 0 else -1 for key in keys]
    assert first.tolist() == [keys.index(key) for key in order]
    assert counting.tally(codes, len(order)).tolist() == [keys.count(key) for key in [*order, -1]]
    assert (counting.tally(np.tile(codes, 999), 7) == 999 * counting.tally(codes, 7)).all()
    assert counting.group(codes + 1, 8)[0].tolist() == np.argsort(codes, kind="stable").tolist()


@given(RNGS, st.integers(-4, 4))
def test_moved(rng, steps):
    codes, timeline = moves(rng)
    expected = [back(timeline.rows, timeline, t, steps) for t in timeline.rows]
    rows = np.append(timeline.rows, -1).astype(np.int32)
    assert counting.moved(rows, timeline.age, steps).tolist() == [*expected, -1]
    values = [back(codes, timeline, t, steps) for t in timeline.rows]
    assert counting.earlier(codes, timeline.age, steps).tolist() == values
    assert counting.fetch(codes, np.array(expected, np.int32)).tolist() == values


@given(RNGS)
def test_pairs_runs_and_straddling(rng):
    a, b = rng.integers(-1, 3, size=(2, 30), dtype=np.int32)
    pairs = [pair if min(pair) >= 0 else None for pair in zip(a.tolist(), b.tolist(), strict=True)]
    order = list(dict.fromkeys(filter(None, pairs)))
    codes, levels = counting.renumber_pairs(a, b, 3, 3)
    assert (codes.tolist(), levels) == ([order.index(pair) if pair else -1 for pair in pairs], len(order))
    values = rng.normal(size=30)
    expected = [np.bincount(a + 1, values**power, 4) for power in range(3)]
    np.testing.assert_allclose(counting.run_totals(a + 1, values, 4), expected, atol=1e-12)
    assert counting.coarsening(a + 1, 4, 2 * a)[a + 1].tolist() == (2 * a).tolist()
    blocks = np.sort(b + 1)
    assert counting.straddling(codes + 1, 10, blocks) == sum(
        len(set(blocks[codes == c])) > 1 for c in range(-1, 9)
    )


@given(RNGS, st.integers(0, 14), st.integers(0, 2), st.booleans())
def test_cell_keys(rng, lag, history, has_given):
    target, timeline = moves(rng)
    source, given = rng.integers(-1, 4, size=(2, len(target)), dtype=np.int32)
    expected = {}
    for t in timeline.rows:
        last = [back(target, timeline, t, steps) for steps in range(1, history + 1)]
        parts = [given[t] * has_given, *last, back(source, timeline, t, lag), target[t]]
        if min(parts) >= 0:
            expected[t] = np.ravel_multi_index(parts, [4, *[3] * history, 4, 3])
    shape = lag, history, max(lag, history), 4, 3
    found = counting.cell_keys(source, np.int32(target), given[: len(given) * has_given], timeline.age, shape)
    assert dict(zip(*found, strict=True)) == expected


@given(RNGS, st.sampled_from([5, 20_000]))
def test_the_two_sums_over_a_table_agree(rng, most):
    tables, table = rng.integers(1, most, size=(2, 2, 3, 4)), correction("grassberger")
    expected = [dense.table_bits(one, table) for one in tables]
    np.testing.assert_allclose(entropies.tables_bits(tables, table), expected, atol=1e-10)


def vectors(rng):
    """A table of vectors, with a last place for missing."""
    return np.hstack([rng.normal(size=(3, 3)), np.zeros((3, 1))]).astype(np.float32)


@given(RNGS, st.integers(1, 32))
def test_gather_and_corners(rng, labels):
    table, column, *_ = Variable(Codes(rng.integers(-1, labels, 200, np.int32), labels)).features()
    for fill in (regression.gather, regression.corners):
        fill(table, column, found := np.empty((len(table), 200), np.float32))
        assert (found == table[:, column]).all()


@given(RNGS, st.integers(0, 3), st.sampled_from([12, 400]), st.booleans())
def test_running_means(rng, steps, longest, in_order):
    timeline, table = Timeline.of(rng.integers(1, longest, size=3)), vectors(rng)
    codes, found = rng.integers(-1, 3, len(timeline), np.int8), np.empty((2, 3, 20), np.float32)
    rows = rng.integers(rng.integers(-1, len(codes)), len(codes), 20, np.int32)
    rows, weights = np.sort(rows) if in_order else rows, design._weights((3.0, 0.5))
    regression.running_means(table, codes, timeline.age, weights, rows, steps, found)
    for (k, half_life), (i, row) in product(enumerate([3.0, 0.5]), enumerate(rows)):
        t = back(timeline.rows, timeline, row, steps) if row >= 0 else -1
        ago = np.arange(timeline.age[t] + 1)
        expected = np.average(table[:, codes[t - ago]], 1, 0.5 ** (ago / half_life)) if t >= 0 else 0
        np.testing.assert_allclose(found[k, :, i], expected, atol=1e-5)


@given(RNGS)
def test_cell_products(rng):
    design, cell = rng.normal(size=(5, 900)).astype(np.float32), rng.integers(3, size=900, dtype=np.int32)
    expected = np.einsum("it,jt,tc->cij", design, design, np.eye(4)[cell], dtype=float)
    found = np.ones_like(expected)
    cells.add_cell_products(design, *counting.group(cell, 4), found)
    np.testing.assert_allclose(found, expected + 1, atol=1e-9)


@given(RNGS)
def test_partial_products_match_least_squares(rng):
    samples = rng.normal(size=(2, 4, 40, 7))  # [part, block, sample, variable]
    samples[..., 6] = samples[..., 0] - samples[..., 3]
    held, own = [0, 3, 6], [4, 1, 5]
    halves = np.concatenate([samples[:, :, :20], samples[:, :, 20:]])  # each part is two kinds of cell
    parts = np.tile(np.eye(2, dtype=bool), 2)
    found = cells.partial_products(halves.swapaxes(-2, -1) @ halves, parts, np.array(held), np.array(own), 2)
    for part in range(2):
        rows = samples[part].reshape(-1, 7)
        left = rows[:, own] - rows[:, held] @ np.linalg.lstsq(rows[:, held], rows[:, own])[0]
        left = left.reshape(4, -1, 3)
        np.testing.assert_allclose(found[part], left[..., :2].swapaxes(1, 2) @ left, atol=1e-9)


def test_level_spread_is_a_normal_score_where_levels_are_alike():
    rng = np.random.default_rng(0)
    level = np.arange(4_000, dtype=np.int32) % 200
    noise = rng.normal(size=(400, 2, 4_000)).astype(np.float32)
    noise -= np.tile(noise.reshape(400, 2, -1, 20).mean(axis=2), 200)  # the means of 20 coarser levels

    def score(left):
        regression.add_level_totals(left, level, totals := np.zeros((200, 4)))
        return level_spread(totals, level[:200] % 20, 1.0)

    scores = list(map(score, noise))
    assert abs(np.mean(scores)) < 4 / 400**0.5 and abs(np.std(scores) - 1) < 4 / 800**0.5
    assert score(noise[0] + np.float32(level // 100 - 0.5)) > 10


@given(RNGS, st.integers(1, 4))
def test_lag_scans(rng, lag):
    codes, timeline = moves(rng)
    table = np.zeros((3, 3), int)
    for t, now in enumerate(codes):
        if min(now, then := back(codes, timeline, t, lag)) >= 0:
            table[now, then] += 1
    reached = np.where(timeline.age >= lag, codes, -1).astype(np.int16)
    assert (scans.lagged_counts(reached, codes[None], lag, 3, 3) == table).all()
    rates, rows = scans.repeat_rates(codes, timeline.age, 4)
    assert (rows[lag], rates[lag]) == (table.sum(), pytest.approx(table.trace() / max(table.sum(), 1)))


@given(RNGS)
def test_unevenness_matches_scipy(rng):
    table = rng.integers(10, 60, size=(3, 3))
    expected = -0.5 * stats.chi2_contingency(table).statistic  # twice its own, less 1.25 times the pooled
    assert scans.unevenness(np.array([table, table])) == (pytest.approx(expected), 4)


@given(RNGS, st.integers(1, 7), st.integers(1, 7))
def test_products(rng, rows, others):
    a, b = (rng.normal(size=(count, 2_500)).astype(np.float32) for count in (rows, others))
    np.testing.assert_allclose(
        regression.products(a, b, 3, 2_400, False), a[:, 3:2_400] @ b[:, 3:2_400].T, atol=0.01
    )
    np.testing.assert_allclose(regression.products(a, a, 0, 2_500, True), a @ a.T, atol=0.01)


@given(RNGS, st.booleans(), st.sampled_from([0, 3]))
def test_regression_matches_least_squares_on_dummies(rng, chunked, count):
    timeline = Timeline.of(rng.integers(10, 30, size=12))
    rows = len(timeline)
    y, x, z = rng.normal(size=(3, 3, rows)).astype(np.float32)
    scattered = rng.integers(5, size=rows).astype(np.int32)
    codes = [Codes(timeline.episode, 12), Codes(timeline.age, timeline.age.max() + 1), Codes(scattered, 5)]
    factors = [Factor(c, rising=i == 1) for i, c in enumerate(codes[:count])]
    target, one, again, other = (Step(Variable(codes[2], v), timeline.rows) for v in (y, x, x, z))
    with mock.patch.multiple(design, _HELD_ROWS=0 if chunked else rows, _CHUNK_CELLS=48):
        fits = Regression(Design(timeline, timeline.rows), factors)
    # Terms come in later, and stay out of a fit that does not name them.
    for terms, columns in (([one], x), ([one, again, other], np.vstack([x, z])), ([other], z)):
        left = fits.residuals({"y": [target]}, terms)
        dummies = np.hstack([columns.T, np.ones((rows, 1)), *(np.eye(n)[v] for v, n in codes[:count])])
        expected = y.T - dummies @ np.linalg.lstsq(dummies, y.T)[0]
        assert (left.spent, len(left.chunks) > 1) == (len(columns), chunked)
        assert ((left.of("y")[0].T - expected) ** 2).sum() < 0.01  # sweeps stop at under 0.001 squares
        assert (left.of("y", every=7)[0] == left.of("y")[0][:, ::7]).all()


@pytest.mark.parametrize(("good", "total", "taken"), [(3, 10, 4), (9, 10, 8), (400, 1_000, 300), (0, 5, 2)])
def test_hypergeometric_matches_scipy(good, total, taken):
    logs, count = special.gammaln(np.arange(total + 1) + 1), 5_000
    drawn = [hypergeometric(good, total, taken, logs, u) for u in (np.arange(count) + 0.5) / count]
    expected = stats.hypergeom.pmf(np.arange(taken + 1), total, good, taken)
    np.testing.assert_allclose(np.bincount(drawn, minlength=taken + 1) / count, expected, atol=1 / count)


@pytest.mark.parametrize("scales", [(1, 1), (20, 20), (1, 20)], ids=["shuffled", "drawn", "both"])
def test_null_tables_match_scipys(scales):
    strata = [([5, 3, 2], [1, 4, 5]), ([4, 3], [2, 5])]
    strata = [
        [np.multiply(margin, scale) for margin in own] for own, scale in zip(strata, scales, strict=True)
    ]
    (xs, ys), rng = map(np.concatenate, zip(*strata, strict=True)), np.random.default_rng(0)
    counts, starts = np.arange(xs.sum() + 1.0), np.array([0, 3, 5])
    terms = np.array([counts**2, counts, special.gammaln(counts + 1)])
    squares, rows = nulls.draw_tables(xs, starts, ys, starts, terms, 5_000, rng)
    theirs = sum(
        (stats.random_table(*own).rvs(5_000, random_state=rng) ** 2).sum(axis=(1, 2)) for own in strata
    )
    assert (rows == xs.sum()).all()
    assert stats.ks_2samp(squares, theirs).pvalue > 1e-4
