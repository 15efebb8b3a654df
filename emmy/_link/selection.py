"""Which terms the regression holds: each rival's own, and those that the log shows to bear on the agents."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from scipy import special

from emmy._base.types import Floats, Ints
from emmy._estimators.columns import Codes
from emmy._kernels.counting import coarsening, look_up
from emmy._kernels.regression import NEGLIGIBLE, add_level_totals, products
from emmy._link import rivals
from emmy._link.design import Design, Factor, Term
from emmy._link.fit import Fit
from emmy._link.regression import Residuals, factors_in
from emmy._link.variables import Step

_ENTRY = 0.1  # terms let in by chance in a fit: one too many costs far less than one too few
_PASSES, _ADMITTED = 3, 4  # so many times, the best few terms are let in
_SAMPLED_ROWS = 30_000  # a term too faint to show in these is too faint to fake a link


def allowing_for_all(fit: Fit) -> tuple[dict[str, list[Term]], Residuals]:
    """The terms of each rival that applies, and what they leave together."""
    link = fit.link
    alone = {
        name: terms(link, fit.rows)
        for name, terms in rivals.RIVALS.items()
        if link.has_time or name == "third agent"
    }
    # Two who answer each other echo like a rhythm, and its levels would take away part of their link.
    if link.lag and (rhythm := alone.pop("rhythm")):
        alone["rhythm"] = rhythm if _levels_differ(fit, all_of(alone), factors_in(rhythm)[0].codes) else []
    options = [("third agent", step) for step in link.others]
    if link.has_time:
        options += [("habit", step) for step in rivals.remembered(link, bool(alone.get("rhythm")))]
    crossings = _Crossings(fit, rivals.fitted_cells(link, fit.rows)) if link.has_time else None
    candidates = _Candidates(fit, [step for _, step in options])
    for passes in range(_PASSES + 1):
        found = fit.residuals(terms := all_of(alone))
        if passes == _PASSES:
            break
        room = int(max(fit.budget - found.spent, 0) / fit.width(link.own(0))) + 1
        chosen = candidates.telling(found)[: min(_ADMITTED, room)]
        for at in sorted(chosen, reverse=True):
            alone[options[at][0]].append(options[at][1])
            candidates.open[at] = False
        if crossings and (finer := crossings.best(terms)):
            alone["habit"].append(Factor(finer))
            crossings = _Crossings(fit, finer)
        elif not chosen:
            break
    return {name: alone[name] for name in rivals.RIVALS if alone.get(name)}, found


def all_of(terms: Mapping[str, list[Term]]) -> list[Term]:
    """An episode's own level is left to the running means and the bound, as fitting one biases every lag."""
    return [term for name, some in terms.items() if name != "episode" for term in some]


def _levels_differ(fit: Fit, terms: Sequence[Term], cells: Codes) -> bool:
    """In what the terms leave of either agent."""
    left, whole = fit.residuals(terms, ["target", "seen"]), np.zeros(cells.levels, np.int32)
    scores = [level_spread(_totals(left, name, [cells])[0], whole, fit.worth) for name in left.spans]
    return bool(special.ndtr(-np.abs(scores).max()) < _ENTRY / 10)


def _totals(left: Residuals, name: str, cells: Sequence[Codes]) -> list[Floats]:
    """For each of the `cells`, [level, sum]: the rows, the residuals' squares, and then each dimension."""
    totals = [np.zeros((some.levels, 2 + len(left.spans[name]))) for some in cells]
    for chunk, (values,) in left.by_chunk(name):
        for some, out in zip(cells, totals, strict=True):
            add_level_totals(values, some.values[chunk], out)
    return totals


def level_spread(totals: Floats, within: Ints, worth: float) -> float:
    """How much more the levels' means differ than chance makes them, in standard errors.

    Each level lies `within` a coarser one, whose own mean has been taken out.
    """
    rows, squares, sums = np.maximum(totals[:, 0], 1), totals[:, 1], totals[:, 2:]
    excess = ((np.einsum("lv,lv->l", sums, sums) * worth - squares) / rows).sum()
    # Residuals that sum to 0 lean away from each other, which would hide as much real spread.
    # The share of their squares that lies between the levels has the variance of a beta distribution.
    rows, squares, parts = (np.bincount(within, one) for one in (rows, squares, None))
    excess += (squares * (rows - parts) / np.maximum(rows * (rows - 1), 1)).sum()
    variance = 2 * squares**2 * (parts - 1) * (rows - parts) / np.maximum((rows - 1) ** 2 * (rows + 1), 1)
    return float(excess / (math.sqrt(variance.sum() / sums.shape[1]) + NEGLIGIBLE))


class _Crossings:
    """Cells finer than those `fitted`. Each chain of them is known by its finest, whose sums give all."""

    def __init__(self, fit: Fit, fitted: Codes) -> None:
        self._fit = fit
        self._chains: list[tuple[Codes, list[Codes]]] = []
        """The rows' finest cells; and for each of those, its fitted cell and then ever finer ones."""
        for chain in rivals.crossings(fit.link, fit.rows, fitted):
            finer, stages = fitted, []
            for coarser, finer in pairwise(chain):
                above = coarsening(*finer, coarser.values)
                stages = [Codes(look_up(values, above), levels) for values, levels in stages]
                stages.append(Codes(above, coarser.levels))
            if stages:
                own = Codes(np.arange(finer.levels, dtype=np.int32), finer.levels)
                self._chains.append((finer, [*stages, own]))

    def best(self, terms: Sequence[Term]) -> Codes | None:
        """The finest cells that clearly differ in what the source too leaves of the target.

        The coarser ones that differ most would leave a remainder, which a large log takes for a link. Those
        that bear on the target only through the source would use up the source's variation for nothing.
        """
        if not self._chains:
            return None
        left = self._fit.residuals([*terms, *self._fit.responses["seen"]], ["target"])
        each = _totals(left, "target", [finest for finest, _ in self._chains])
        tries, clear = sum(len(stages) - 1 for _, stages in self._chains), []
        for (finest, (fitted, *stages)), totals in zip(self._chains, each, strict=True):
            for stage in stages:
                pooled = totals
                if stage.levels < finest.levels:
                    pooled = np.array([np.bincount(stage.values, one, stage.levels) for one in totals.T]).T
                score = level_spread(pooled, coarsening(*stage, fitted.values), self._fit.worth)
                clear += [(stage, finest)] * bool(special.ndtr(-score) * tries < _ENTRY / 10)
        if not clear:
            return None
        stage, finest = max(clear, key=lambda found: found[0].levels)
        return Codes(look_up(stage.values, finest.values), stage.levels)


class _Candidates:
    """Steps that enter the regression only if they bear on either agent, as judged on a sample of rows."""

    def __init__(self, fit: Fit, steps: Sequence[Step]) -> None:
        self._every, self._worth = len(fit.rows) // _SAMPLED_ROWS + 1, fit.worth
        rows = fit.rows[:: self._every].copy() if self._every > 1 else fit.rows
        design = Design(fit.link.timeline, rows, fit.labels)
        self._columns, self._widths = design.of(steps), np.array([design.width(step) for step in steps], int)
        self._squares = self._by_step(np.einsum("ij,ij->i", self._columns, self._columns)) + NEGLIGIBLE
        self.open = np.ones(len(steps), bool)

    def _by_step(self, values: Floats) -> Floats:
        return np.add.reduceat(values, np.cumsum(self._widths) - self._widths)

    def telling(self, found: Residuals) -> list[int]:
        """The places of the open steps that bear on what is left of either agent, the clearest first."""
        if not self.open.any():
            return []
        rows, best = self._columns.shape[1], np.zeros(len(self.open))
        for left in found.of("target", "seen", every=self._every):
            shared = self._by_step((products(self._columns, left, 0, rows, False) ** 2).sum(axis=1))
            freedom = self._widths * len(left)
            statistic = shared * rows * self._worth * freedom / (self._squares * ((left**2).sum() + 1))
            clear = special.chdtrc(freedom, statistic) * 2 * self.open.sum() < _ENTRY
            best = np.maximum(best, (statistic - freedom) / np.sqrt(freedom) * clear * self.open)
        return [at for at in np.argsort(-best, kind="stable").tolist() if best[at] > 0]
