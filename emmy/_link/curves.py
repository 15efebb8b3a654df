"""A link between numbers that turns: the target follows the source's size, or its distance from a mark."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from emmy._kernels.regression import products, whiten
from emmy._link.design import Term
from emmy._link.fit import Fit
from emmy._link.link import Link
from emmy._link.regression import Residuals
from emmy._link.variables import Step
from emmy._stats.block_sums import TINY


def curved(fit: Fit, terms: Sequence[Term], left: Residuals, alpha: float) -> Link | None:
    """The same question about any curve in the source, if its curves tell more than its straight line does.

    This only chooses what to test. `left` is what the `terms` leave.
    """
    link = fit.link
    if not link.lag or link.source.curves is None:
        return None
    seen, rows = link.act(link.lag), len(fit.rows)
    (both,) = fit.residuals_of(terms, {"curves": [Step(link.source.curves, seen.at)]}).of("curves")
    both *= fit.marks[fit.tested[0]]
    (target,) = left.of("target")
    squares, cross = products(both, both, 0, rows, True), products(both, target, 0, rows, False)
    straight = float((cross[0] ** 2).sum() / (squares[0, 0] + TINY))
    beyond = float(((whiten(squares) @ cross) ** 2).sum()) - straight
    noise = float(np.einsum("ij,ij->", target, target)) / target.size / fit.worth + TINY
    if beyond <= straight or special.chdtrc((len(both) - 1) * len(target), beyond / noise) > alpha:
        return None

    def of(steps: Sequence[Step]) -> list[Step]:
        return [replace(step, variable=step.variable.curves or step.variable) for step in steps]

    return replace(link, source=link.source.curves, group=of(link.group), others=of(link.others), curved=True)
