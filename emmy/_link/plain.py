"""The information that two agents share, with its interval and floor, and chance as the only rival."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from emmy._base.types import Ints
from emmy._estimators.corrections import correction
from emmy._estimators.tables import CountTable
from emmy._kernels.regression import products, whiten
from emmy._link import rivals
from emmy._link.design import Design
from emmy._link.link import Link
from emmy._link.regression import Regression, factors_in
from emmy._link.runs import DistinctRuns
from emmy._stats.chance import against_chance
from emmy._stats.interval import ROUGH, information_interval, rows_per_cell
from emmy._stats.tails import chi2_p, critical, squared_interval

_LN2 = math.log(2)


@dataclass(frozen=True)
class Plain:
    n: int = 0
    method: str = "nothing was computed"
    obstacle: str | None = None
    """Why nothing can be tested, if so."""
    value: float | None = None
    interval: tuple[float, float] | None = None
    floor: float | None = None
    p_value: float = 1.0
    rows_per_cell: float = math.inf
    bits_per_nat: float = 1 / _LN2
    """What turns second-order information into bits, at the rate that the log shows."""
    labels: int = 0
    """Of the agent that has more; 0 if either's acts are numbers."""


def plain(link: Link, runs: DistinctRuns, alpha: float, rng: np.random.Generator) -> Plain:
    rows, table = link.pair.tabulate()
    if not len(rows):
        return Plain(
            obstacle="no row has both agents' actions" + " and the steps before them" * bool(link.lag)
        )
    if link.source.scores is not None or link.target.scores is not None:
        return _of_scores(link, rows.astype(np.int32), table, runs, alpha)
    value, chance = table.bits(correction("auto")), against_chance(table, alpha, rng)
    obstacle = _constant(link, table) or _untestable(link, table, chance.variance)
    blocks = runs.interval_blocks.take(rows)
    binned = " within bins of `given`" * any(column.scores is not None for column in link.given)
    rough = "rough " if rows_per_cell(table) < ROUGH else ""
    pearson = float((table.count**2 / table.expected).sum()) - table.rows
    return Plain(
        len(rows),
        f"tapered Grassberger estimate{binned}; {chance.method}; "
        f"{rough}noncentral χ² interval over {blocks.unit}",
        obstacle,
        value,
        None if obstacle else information_interval(table, value, chance, blocks, alpha, rng),
        chance.floor,
        chance.p_value,
        rows_per_cell(table),
        (2 * table.nats / pearson if pearson > 1e-6 else 1.0) / _LN2,
        max(table.sources, table.targets),
    )


def _of_scores(link: Link, rows: Ints, table: CountTable, runs: DistinctRuns, alpha: float) -> Plain:
    """The Gaussian copula's information, −½ Σ log(1 − ρ²) over the canonical correlations ρ."""
    terms = rivals.conditions(link, rows)
    factors, responses = factors_in(terms), {"target": [link.own(0)], "seen": [link.act(link.lag)]}
    left = Regression(Design(link.timeline, rows), factors).residuals(responses, terms)
    y, x = (whiten(products(part, part, 0, len(rows), True)) @ part for part in left.of(*responses))
    spare = (
        len(rows)
        - left.spent
        - max([1, *(factor.codes.levels for factor in factors)])
        - (len(x) + len(y) + 1) / 2
    )
    if (obstacle := _constant(link, table)) or not len(x) * len(y) or spare < 2:
        obstacle = obstacle or f"too little varies once {_known(link) or 'the mean'} is allowed for"
        return Plain(len(rows), obstacle=obstacle, value=0.0, floor=0.0)
    turn_y, rho, turn_x = np.linalg.svd(y @ x.T, full_matrices=False)
    rho = np.minimum(rho, math.sqrt(1 - 1 / len(rows) ** 2))[:, None]  # ranks resolve no finer
    nats, freedom = -float(np.log1p(-(rho**2)).sum()) / 2, len(x) * len(y)
    y, x = turn_y.T @ y, turn_x @ x
    scores = (rho * (2 * x * y - rho * (x**2 + y**2)) / (1 - rho**2)).sum(axis=0) / (2 * _LN2)
    blocks, unit = runs.interval_blocks.take(rows), 1 / (2 * spare * _LN2)  # Bartlett's scale of the χ²
    value = nats / _LN2 - freedom * unit
    spread = max(
        float((scores**2).sum()) / (4 * nats / _LN2 + 1e-12),
        unit * min(float((rho**2).sum()) / (2 * nats + 1e-12), 1),
    )
    low, high = squared_interval(
        value, spread * blocks.inflation(scores, alpha), 2 * freedom * unit**2, critical(alpha)
    )
    scope = "on a curve in the source" if link.curved else "which sees only monotone dependence"
    floor = unit * (float(special.chdtri(freedom, alpha)) - freedom)
    return Plain(
        len(rows),
        f"Gaussian copula estimate, {scope}; χ² null; noncentral χ² interval over {blocks.unit}",
        None,
        value,
        (min(max(low, 0.0), value), max(high, value, floor if low <= 0 else 0.0)),
        floor,
        chi2_p(2 * spare * nats, freedom),
        bits_per_nat=2 * nats / max(float((rho**2).sum()), 1e-12) / _LN2,
    )


def _constant(link: Link, table: CountTable) -> str | None:
    first, second = ("the source", "the target") if link.lag else ("the first agent", "the second agent")
    if table.sources == 1 or table.targets == 1:
        return f"{first if table.sources == 1 else second} never varies"
    return None


def _untestable(link: Link, table: CountTable, null_variance: float) -> str | None:
    if not table.freedom:
        return f"among rows that agree in {_known(link)}, one of the agents never varies"
    if null_variance < 1e-20:
        return "the labels repeat too rarely, so that every shuffle gives the same value"
    return None


def _known(link: Link) -> str:
    return " and ".join(["`given`"] * bool(link.given) + ["the target's last steps"] * bool(link.history))
