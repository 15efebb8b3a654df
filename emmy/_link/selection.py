"""Which terms the regression holds: each rival's own, and those that the log shows to bear on the agents."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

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
_AT_ONCE = 2**19  # numbers of the candidates' that are held together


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
    crossings = _Crossings(fit) if link.has_time else None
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
    totals: list[Floats] = [np.zeros((some.levels, 2 + len(left.spans[name]))) for some in cells]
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
    rows, squares, parts = (np.bincount(within, one) * 1.0 for one in (rows, squares, None))
    excess += (squares * (rows - parts) / np.maximum(rows * (rows - 1), 1)).sum()
    variance = 2 * squares**2 * (parts - 1) * (rows - parts) / np.maximum((rows - 1) ** 2 * (rows + 1), 1)
    return float(excess / (math.sqrt(variance.sum() / sums.shape[1]) + NEGLIGIBLE))


class _Crossings:
    """Cells finer than the fitted ones. Each chain is known by its finest, whose sums give all."""

    def __init__(self, fit: Fit, fitted: Codes | None = None) -> None:
        self._fit, self._fitted = fit, fitted

    @cached_property
    def _chains(self) -> list[tuple[Codes, list[Codes]]]:
        """The rows' finest cells; and for each of those, its fitted cell and then ever finer ones."""
        link, rows, chains = self._fit.link, self._fit.rows, []
        fitted = self._fitted or rivals.fitted_cells(link, rows)
        for chain in rivals.crossings(link, rows, fitted):
            cells, stages = fitted, list[Codes]()
            for finer in chain:
                above = coarsening(*finer, cells.values)
                stages = [Codes(look_up(values, above), levels) for values, levels in stages]
                cells, stages = finer, [*stages, Codes(above, cells.levels)]
            own = Codes(np.arange(cells.levels, dtype=np.int32), cells.levels)
            chains += [(cells, [*stages, own])] * bool(stages)
        return chains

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
                    pooled = np.array([np.bincount(stage.values, one) for one in totals.T], float).T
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
        self._widths = np.array([design.width(step) for step in steps], int)
        size = max(_AT_ONCE // (len(rows) * int(self._widths.max(initial=1))), 1)

        def batches() -> Iterator[tuple[Floats, Floats]]:
            each = (design.of(steps[first : first + size]) for first in range(0, len(steps), size))
            return ((columns, np.einsum("ij,ij->i", columns, columns)) for columns in each)

        self._batches = batches if self._every > 1 else list(batches()).__iter__
        """Some candidates' columns at a time, with their squares. A long log's are not kept."""
        self.open = np.ones(len(steps), bool)

    def telling(self, found: Residuals) -> list[int]:
        """The places of the open steps that bear on what is left of either agent, the clearest first."""
        if not self.open.any():
            return []
        both = found.of("target", "seen", every=self._every)
        rows, best = both[0].shape[1], np.zeros(len(self.open))
        sums = [
            [squares, *((products(columns, left, 0, rows, False) ** 2).sum(axis=1) for left in both)]
            for columns, squares in self._batches()
        ]
        squares, *shared = np.add.reduceat(np.hstack(sums), np.cumsum(self._widths) - self._widths, axis=1)
        for left, own in zip(both, shared, strict=True):
            freedom, noise = self._widths * len(left), float(np.einsum("ij,ij->", left, left)) + 1
            statistic = own * rows * self._worth * freedom / ((squares + NEGLIGIBLE) * noise)
            clear = special.chdtrc(freedom, statistic) * 2 * self.open.sum() < _ENTRY
            best = np.maximum(best, (statistic - freedom) / np.sqrt(freedom) * clear * self.open)
        return [at for at in np.argsort(-best, kind="stable").tolist() if best[at] > 0]
