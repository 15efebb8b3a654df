"""One cell: a team, run once with its own seed, and measured."""

import time
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from emmy._base.files import plain
from emmy._base.version import __version__
from emmy._inference.estimates import FEWEST_NUMBERS
from emmy._inference.tails import critical
from emmy._logs.log import Log
from emmy._logs.parts import part
from emmy._workflows.sweep.functions import Function, describe, name_of
from emmy._workflows.sweep.metrics import BUILT_IN, Figure, Specimen, figure_of
from emmy._workflows.sweep.teams import Finished, Team

Outcome = dict[str, Any]
"""`figures` by metric, `errors` by metric (or under "" if there was no log), and facts of the run."""

_FOLDS = 5


@dataclass(frozen=True)
class Cell:
    key: str
    """A digest of everything that the outcome depends on."""
    seed: int
    team: Team
    episodes: int
    measure: dict[str, Any]
    metrics: list[str | Function]
    alpha: float

    def run(self) -> Outcome:
        """Never raises for a fault in the team or in a metric, as the other cells may yet succeed."""
        start = time.perf_counter()
        try:
            outcome = self._measure(self.team.run(self.episodes, np.random.default_rng(self.seed)))
        except (Exception, SystemExit) as error:
            return failure(error)
        return dict(plain(outcome | {"version": __version__, "seconds": time.perf_counter() - start}))

    def _measure(self, log: Log) -> Outcome:
        link = self.team.link | self.measure
        figures, errors = {}, {}
        # The reward is always measured, as the card looks for teams that earn the same.
        for metric in [*self.metrics, *["reward"] * ("reward" in link and "reward" not in self.metrics)]:
            try:
                figures[name_of(metric)] = self._figure(metric, log, link)
            except (Exception, SystemExit) as error:
                errors[name_of(metric)] = describe(error)
        return {
            "figures": figures,
            "errors": errors,
            # A truth is of the team's own link, and says nothing of another.
            "truth": self.team.truth if link == self.team.link else {},
            "episodes": log.episodes,
            "steps": len(log._moves.action) / max(len(log.agents), 2),
            "moves": len(log._moves.action),
            "missing": log.missing,
            "absent": [
                link[key]
                for key in ("cooperate", "bad")
                if key in self.measure and link[key] not in log._moves.actions
            ],
        }

    def _figure(self, metric: str | Function, log: Log, link: dict[str, Any]) -> Figure:
        rng = np.random.default_rng([self.seed, zlib.crc32(name_of(metric).encode())])

        def of(log: Log) -> Figure:
            if isinstance(metric, Function):
                return figure_of(metric.call(log))
            return BUILT_IN[metric].measure(Specimen(log, link, self.alpha, rng))

        figure = of(log)
        if "interval" in figure or figure["value"] is None or not isinstance(self.team, Finished):
            return figure
        if log.episodes < FEWEST_NUMBERS:
            return figure
        # A finished log has no repeats, so a bare number's noise is read from disjoint sets of its episodes.
        folds = min(_FOLDS, log.episodes)
        fold = (rng.permutation(log.episodes) % folds)[log._moves.episode]
        values = np.array([of(part(log, np.flatnonzero(fold == f)))["value"] for f in range(folds)], float)
        reach = critical(self.alpha, folds - 1) * values.std(ddof=1) / np.sqrt(folds)
        interval = [figure["value"] - reach, figure["value"] + reach]
        return figure | {"interval": interval if np.isfinite(reach) else None}


def failure(error: BaseException) -> Outcome:
    return {"figures": {}, "errors": {"": describe(error)}}
