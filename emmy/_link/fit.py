"""The one regression: which rows it uses, what it allows for, and the sums that it leaves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from emmy._base.types import Mask
from emmy._estimators.columns import Codes, compact, join
from emmy._kernels.counting import group, look_up, straddling, tally
from emmy._kernels.regression import NEGLIGIBLE
from emmy._link import rivals
from emmy._link.design import Design, Factor, Term
from emmy._link.link import Link
from emmy._link.regression import Regression, Residuals, factors_in
from emmy._link.sums import Cells, Covariance, Sums
from emmy._link.variables import MOST_LABELS, Step, Variable

ROWS_PER_PARAMETER = 10
"""The usual rule for least squares. It limits the labels, the terms, and what is fitted apart."""
_MOST_SUMS = 2**24  # 128 MiB


class Fit:
    def __init__(self, link: Link) -> None:
        self.link, self.worth = link, link.runs.worth
        self.responses, used, marks = _responses(link)
        rows = link.timeline.rows if used.all() else np.flatnonzero(used).astype(np.int32)
        self.budget = len(rows) * self.worth / ROWS_PER_PARAMETER
        self.labels = int(np.clip(self.budget / rivals.DEPTH, 3, MOST_LABELS))
        # How much a past step tells changes over an episode's first rounds, so each has slopes of its own.
        later = rivals.DEPTH + link.lag
        rounds = np.minimum(link.timeline.pick(link.timeline.age, rows), later)
        self.source, self.target = link.source.features(self.labels), link.target.features(self.labels)
        columns = (4 * rivals.DEPTH + len(link.group)) * len(self.target.table)
        apart = tally(rounds, later + 1)[:-1] * self.worth >= ROWS_PER_PARAMETER * columns
        self._cuts = [0, len(rows)]
        if apart[:-1].any() or link.control is not None:
            parts = np.where(apart[rounds], rounds, later) * 2
            order, starts = group(
                parts if link.control is None else parts + link.control[rows], 2 * later + 2
            )
            rows, self._cuts = rows[order], np.unique(starts).tolist()
        # Arms differ by whole episodes, so with two of them no episode is cut.
        blocks = link.runs.test_blocks if link.control is None else link.runs.interval_blocks
        self.rows, self.blocks = rows, blocks.take(rows)
        self.marks = {name: link.timeline.pick(mark, rows) for name, mark in marks.items()}
        self._design = Design(link.timeline, rows, self.labels, len(self.target.table))
        self._latest: tuple[list[Factor], Regression, int] | None = None
        self._cells: dict[bool, Cells] = {}
        self.tested = (
            ["seen" if link.lag else "past"] * link.has_time if link.control is None else ["exposed"]
        )
        """The mark of the rows in which the link is looked for. The others serve only the bound."""

    @property
    def obstacle(self) -> str | None:
        if self.link.control is not None:
            return (
                None if self.marks["control"].any() else "no row of the control arm has both agents' actions"
            )
        needed = [self.marks[name] for name in self.tested + ["unseen"] * bool(self.link.lag)]
        if not needed or np.logical_and.reduce(needed).any():
            return None
        return (
            "no row has both a step before it and one after it, so a task that both share cannot be ruled out"
        )

    def width(self, step: Step) -> int:
        return self._design.width(step)

    @cached_property
    def conditions(self) -> list[Term]:
        return rivals.conditions(self.link, self.rows)

    def residuals(self, terms: Sequence[Term], names: Sequence[str] | None = None) -> Residuals:
        """What `given`, the history and `terms` leave of the responses with these names, or of all."""
        return self.residuals_of(terms, {name: self.responses[name] for name in names or self.responses})

    def residuals_of(self, terms: Sequence[Term], responses: Mapping[str, Sequence[Step]]) -> Residuals:
        """Of the factors' levels, only those fitted across blocks count as spent."""
        terms = [*self.conditions, *terms]
        if not self._latest or self._latest[0] != factors_in(terms):
            self._latest = factors_in(terms), *self._regression(factors_in(terms))
        _, regression, levels = self._latest
        found = regression.residuals(responses, terms)
        return replace(found, spent=found.spent + levels)

    def _regression(self, factors: list[Factor]) -> tuple[Regression, int]:
        if self.link.control is not None:  # each arm has levels of its own, as it has slopes
            arm = Codes(self.marks["control"].astype(np.int32), 2)
            factors = [Factor(join([one.codes, arm], len(self.rows))) for one in factors] or [Factor(arm)]
        levels = sum(straddling(*factor.codes, self.blocks.of_row) for factor in factors)
        return Regression(self._design, factors, self._cuts), levels

    @cached_property
    def strata(self) -> Codes:
        """The cells of `given` and the history. Those too thin for a mapping of their own are merged."""
        link, rows = self.link, self.rows
        own = [link.own(back) for back in range(1, link.history + 1)]
        width = 1 + sum(self.width(step) for steps in self.responses.values() for step in steps)
        most = _MOST_SUMS // (width**2 * self.blocks.count * max(len(self.marks), 1)) // 2

        def thick(cells: Codes) -> Codes:
            counts = tally(
                cells.values * self.blocks.count + self.blocks.of_row, cells.levels * self.blocks.count
            )
            counts = counts[:-1].reshape(cells.levels, -1)
            sizes = counts.sum(axis=1) * (2 * counts.max(axis=1) < counts.sum(axis=1))
            kept = (sizes * self.worth >= ROWS_PER_PARAMETER * self.width(link.act(0))) & (
                np.argsort(np.argsort(-sizes)) < most
            )
            return Codes(look_up(np.cumsum(kept, dtype=np.int32) * kept, cells.values), int(kept.sum()) + 1)

        choices = [rivals.cells(link, rows, own)]
        if link.given and own:
            choices += [rivals.cells(link, rows, []), rivals.cells(link, rows, own, given=False)]
        values, levels = compact(*join([thick(cells) for cells in choices], len(rows)))[0]
        return Codes(values.astype(np.min_scalar_type(-levels)), levels)

    def shrinkage(self, seen: Covariance, terms: Sequence[Term], found: Residuals) -> float:
        """By what factor mappings that differ by stratum read low, as the terms are fitted across strata.

        The source is put through those mappings, and the target is fitted to what the terms leave of that.
        """
        act = self._design.of(self.responses["seen"])
        mapped = np.zeros((len(self.target.table), len(self.link.timeline)), np.float32)
        for stratum, slopes in enumerate(seen.slopes[:, 0]):
            within = self.strata.values == stratum
            mapped[:, self.rows[within]] = slopes.T @ act[:, within]
        step = Step(Variable(self.link.target.codes, mapped), self.link.timeline.rows)
        (left,) = self.residuals_of(terms, {"mapped": [step]}).of("mapped")
        left *= self.marks[self.tested[0]] if self.tested else 1
        return float((found.of("target")[0] * left).sum() / ((left**2).sum() + NEGLIGIBLE))

    def sums(self, *ways: tuple[Residuals, bool]) -> list[Sums]:
        """For residuals, and then any first few of them: each pooled or, if True, by stratum."""
        found = [self._empty_sums(*way) for way in ways]
        for chunk, left in enumerate(ways[0][0]):
            for sums in found:
                sums.add(chunk, left)
        return found

    def _empty_sums(self, left: Residuals, by_stratum: bool) -> Sums:
        if by_stratum not in self._cells:
            sizes = np.diff(self._cuts)
            rounds = np.arange(len(sizes), dtype=np.min_scalar_type(-len(sizes)))
            parts = self.strata if by_stratum else Codes(rounds.repeat(sizes), len(sizes))
            self._cells[by_stratum] = Cells(self.marks, parts, self.blocks, left.chunks)
        cells, rows = self._cells[by_stratum], len(self.rows) * self.worth
        spare = rows - left.spent - len(cells.parts) * (1 + len(left.spans["seen"]))
        return Sums(left.spans, cells, rows / max(spare, 1e-6), pooled=not by_stratum)


def _responses(link: Link) -> tuple[Mapping[str, Sequence[Step]], Mask, dict[str, Mask]]:
    """The acts that the bound is read from, the rows that can be used, and which rows have which."""
    target, seen, opening = link.own(0), link.act(link.lag), link.timeline.age == 0
    used = target.known & (link.context.values >= 0 if link.context else True)
    used = used if link.within is None else used & link.within
    responses = {"target": [target], "seen": [seen]}
    if link.control is not None:
        last = [link.own(1), *[link.act(1)] * (not link.lag)] * link.has_time
        used = np.logical_and.reduce([used, seen.known, *(step.known for step in last)])
        return responses, used, {"exposed": ~link.control, "control": link.control}
    if not link.has_time:
        return responses, used & seen.known, {}
    if link.lag:
        unseen, older = link.act(0), link.act(2 * link.lag)
        too_early = seen.read(link.source_timeline.age) < 0  # the source has not yet acted so often
        full, opening = seen.known & link.own(1).known, too_early & unseen.known
        marks = {"seen": full, "unseen": unseen.known, "older": full & older.known, "opening": opening}
        responses |= {"older": [older], "unseen": [unseen]}
        if link.turns:
            responses["later"], marks["later"] = [link.act(-1)], link.act(-1).known
        return responses, used & (full | opening), marks
    later = {
        f"{name} {k}": [step(-k)] for name, step in (("seen", link.act), ("target", link.own)) for k in (1, 2)
    }
    one, two = (later[f"seen {k}"][0].known & later[f"target {k}"][0].known for k in (1, 2))
    past = link.own(1).known & link.act(1).known
    team = {"group": link.beside, "team": link.votes}
    return (
        responses | later | team,
        used & seen.known & one & (past | opening),
        {"past": past, "two more": two},
    )
