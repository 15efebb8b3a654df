"""Controls on the user's own log: a ghost that must show nothing, and a planted link that must show."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from emmy._base.types import Mask
from emmy._commands.audit.entries import AuditControls, PlantedLink
from emmy._commands.audit.findings import Settings, Tested, corrected
from emmy._estimators.columns import Codes
from emmy._kernels.counting import run_starts
from emmy._link.evidence import joint_p_value, measure
from emmy._link.link import Link
from emmy._link.variables import Variable
from emmy._link.verdict import shortfall
from emmy._stats.verdict import STRONG

_GHOSTS = 3
_COUPLINGS = (0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0)
_PLANTINGS, _MISSES = 5, 1  # a coupling counts as shown if at most one planting in five is missed


def controls(
    tests: Sequence[Tested], group: dict[str, str], settings: Settings, unlisted: int
) -> AuditControls | None:
    """Ghosts for the links with the most raw information, and a plant on a link of median size."""
    run = [test for test in tests if test.ask and not test.evidence.plain.obstacle]
    if not run:
        return None

    def haunt(test: Tested) -> Tested:
        return replace(
            test,
            evidence=measure(ghost(test), settings.alpha, settings.rng("ghost", test.keys)),
            tries=1,
            screened=False,
        )

    loudest = sorted(run, key=lambda test: -(test.evidence.plain.value or 0))[:_GHOSTS]
    ghosts = corrected(settings.each(haunt, loudest, loudest[0].evidence.plain.n, "controls"), group)
    typical = sorted(run, key=lambda test: -shortfall(test.evidence, 1))[len(run) // 2]
    planted = _plant(typical, (len(run) + unlisted) * typical.tries, settings)
    return AuditControls(group=group, ghosts=ghosts, planted=planted)


def ghost(test: Tested) -> Link:
    """The link with its source taken from another episode, round for round; or from half an episode away."""
    assert test.ask
    link = test.ask(())
    timeline = link.source_timeline
    starts = run_starts(timeline.episode)
    if len(starts) == 2:
        rows = np.roll(np.arange(len(timeline)), len(timeline) // 2)
    else:
        lengths = np.diff(starts)
        # Half the log away, as neighbouring episodes may share a partner or a set-up.
        donor = np.repeat(np.roll(np.arange(len(lengths)), len(lengths) // 2), lengths)
        rows = np.where(timeline.age < lengths[donor], starts[donor] + timeline.age, -1)
    return replace(link, source=link.source.take(rows.astype(np.int32)))


def _plant(test: Tested, tests: int, settings: Settings) -> PlantedLink:
    """The target is made to copy the ghost, with which it has no link of its own, at some of its steps."""
    link = ghost(test)

    def found(rung: int, trial: int) -> bool:
        rng = settings.rng("plant", _COUPLINGS[rung], trial)
        return joint_p_value(planted_on(link, _COUPLINGS[rung], rng)) * tests <= settings.alpha

    def shown(rung: int) -> bool:
        hits: list[bool] = []
        # So many more are needed whatever they show, and can run side by side.
        while more := min(_PLANTINGS - _MISSES - sum(hits), _MISSES + 1 - hits.count(False)):
            trials = range(len(hits), len(hits) + more)
            hits += settings.each(partial(found, rung), trials, len(link.timeline), "planting")
        return hits.count(False) <= _MISSES

    guess = min(STRONG * math.sqrt(shortfall(test.evidence, tests)), 1.0)
    rung = int(np.searchsorted(_COUPLINGS, guess))
    if shown(rung):
        while rung and shown(rung - 1):
            rung -= 1
    else:
        rung = next((higher for higher in range(rung + 1, len(_COUPLINGS)) if shown(higher)), -1)
    return PlantedLink(**test.keys, smallest_coupling=_COUPLINGS[rung] if rung >= 0 else None)


def planted_on(link: Link, coupling: float, rng: np.random.Generator) -> Link:
    """The link once the target copies the source at this share of its steps."""
    seen = link.act(link.lag)
    copies = (link.exposure.values >= 0) & link.own(0).known & (rng.random(len(link.timeline)) < coupling)
    return replace(link, target=_copying(link.target, link.source.take(seen.at), copies))


def _copying(target: Variable, seen: Variable, copies: Mask) -> Variable:
    """In these rows it takes the number seen, or its own label of the same rank."""
    if target.scores is not None and seen.scores is not None:
        scores = np.where(target.codes.values >= 0, np.where(copies, seen.scores, target.scores), np.nan)
        return Variable.of_numbers(scores.T, scores.T)
    own, levels = target.ranks()
    levels = max(levels, 2)
    return Variable(Codes(np.where(copies, seen.ranks().values % levels, own).astype(np.int32), levels))
