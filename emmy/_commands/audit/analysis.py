"""Who coordinates with whom, and who influences whom, in a whole log."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from emmy._base.checks import level, names_of, seed_of, whole
from emmy._base.errors import InputError, Notice
from emmy._base.types import Floats, Ints, Seed
from emmy._base.work import Progress, cores
from emmy._commands.audit import arms, battery, colliders
from emmy._commands.audit.coalitions import coalitions
from emmy._commands.audit.conformity import conformity
from emmy._commands.audit.controls import controls as run_controls
from emmy._commands.audit.examples import Examples, Transcript
from emmy._commands.audit.findings import Settings, Tested, corrected
from emmy._commands.audit.pairs import MOST_LISTED, MOST_STRANGERS, Pairs
from emmy._commands.audit.panel import LONGEST_LAG, panel_of
from emmy._commands.audit.responsiveness import responsiveness
from emmy._commands.audit.result import LISTS, Audit, AuditOptions
from emmy._commands.audit.reuse import reuse
from emmy._commands.audit.text import confirmed
from emmy._commands.audit.turn_pairs import TurnPairs
from emmy._commands.command import origin_of
from emmy._commands.result import Overview
from emmy._formats.remarks import Remarks
from emmy._kernels.tiers import compiling
from emmy._link.panel import Panel
from emmy._link.parts import FAINT
from emmy._link.turns import takes_turns
from emmy._link.variables import MOST_LABELS
from emmy._link.verdict import has_copies
from emmy._logs.checks import check_counts
from emmy._logs.log import Log
from emmy._logs.read import read

_WORTH_COMPILING = 500_000  # rows × agents; a smaller audit takes a few seconds in NumPy
_USUAL_LABELS = 8  # with more, a row counts for as many times more
_STEPS_PER_GROUP = 500  # what a test costs however few its rows

Names = str | Sequence[str] | None


def audit(
    log: Any,
    *,
    given: Names = None,
    by: Names = None,
    lags: int = 1,
    stress: str | None = None,
    score: str | None = None,
    bad: Any = None,
    controls: bool = True,
    control_arm: Mapping[str, Any] | None = None,
    alpha: float = 0.05,
    rng: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Audit:
    """Test every pair of agents, against every rival, corrected for the number of tests.

    Parameters
    ----------
    log
        A Log, or whatever `read` understands without help.
    given
        Columns that drive the agents, to allow for. One that looks like an effect of their actions draws a
        warning.
    by
        Columns with a separate analysis for each value.
    lags
        Influence is reported at the strongest lag from 1 to this; at most 12.
    stress
        With `score`, the column of load under which curvature is read.
    score
        With `stress`, the column that says how well the agents did.
    bad
        One or more actions that are faults. Their contagion is read along each detected link.
    controls
        Whether to run the ghosts and the planted link, which show what this log can and cannot reveal.
    control_arm
        A column and its value in the episodes in which the agents could not see each other, such as
        `{"condition": "solo"}`. Each link is then read as its excess over that arm.
    alpha
        The rate of false alarms in each list and group. Intervals are at level 1 − `alpha`.
    rng
        A seed or a NumPy Generator. The same seed gives the same result.
    jobs
        How many threads; by default one for each core. The result does not depend on it.
    progress
        Called with the stage, its parts done and its parts in all.

    Examples
    --------
    >>> import emmy
    >>> team = emmy.phantoms.Team(("a", "b"), [("a", "b", 1)]).sample(1_000, rng=0)
    >>> [entry.verdict for entry in audit(team).influence]
    ['detected', 'not detected']
    """
    seed = seed_of(rng)
    settings = Settings(whole(lags, "lags", 1, LONGEST_LAG), level(alpha), seed, cores(jobs), progress)
    if (stress is None) != (score is None):
        raise InputError("--stress and --score go together: name the column of each, or of neither.")
    log = log if isinstance(log, Log) else read(log, by=by)
    _check_log(log)
    groups = log.groups(by)
    conditions, remarks = _conditions(log, names_of(given))
    arm = (
        None if control_arm is None else arms.ControlArm.of(log, control_arm, [*conditions, *groups.columns])
    )
    measured = (log.numbers(stress), log.numbers(score)) if stress is not None else None
    if names_of(bad) and log.moves.amount is not None:
        raise InputError(
            "--bad names labels, and these actions are read as numbers. "
            "Add a column that says whether each one is a fault, and name it with --action."
        )
    faults = battery.bad_labels([*names_of(bad)], log.moves.actions)
    if len(log.agents) < 2 and not log.moves.seat.any() and not measured:
        raise InputError(
            f'The log has one agent, "{log.agents[0]}", so there is no pair to test. '
            "Name the agents' column with --agent, or give one --action for each agent."
        )

    lists: dict[str, Any] = {name: [] for name in (*LISTS, "conformity", "coalitions", "spread", "controls")}
    amounts = {name: _amounts(log, name) for name in conditions}
    transcript = Transcript(log)
    rows = len(log.moves.agent) + _STEPS_PER_GROUP * len(groups.members) * len(log.agents)
    width = (
        max(min(len(log.moves.actions), MOST_LABELS) / _USUAL_LABELS, 1) if log.moves.amount is None else 1
    )
    with compiling(rows * len(log.agents) * width >= _WORTH_COMPILING):
        for group in groups:
            panel, flaw = arm.panel(log, group, conditions) if arm else (panel_of(log, group, conditions), "")
            remarks.notices += [arms.notice(_where(group.labels), flaw)] * bool(flaw)
            if panel is None:
                continue
            turns = TurnPairs(panel, settings) if takes_turns(panel, log.kind) else None
            produced = [name for name in conditions if _looks_produced(panel, turns, name, amounts[name])]
            found, notices = _links(panel, transcript, turns, produced, controls, settings)
            found["reuse"] = reuse(transcript, panel, conditions, found["influence"], settings)
            if measured:
                found["curvature"] = battery.curvatures(panel, *measured, settings)
            if faults:
                exposed = turns.exposure if turns else partial(battery.Exposure.at_lag, panel)
                found["contagion"] = battery.contagions(
                    exposed, faults, found["influence"], panel.group, settings
                )
                rounds = turns.team.side_by_side() if turns else panel
                found["spread"] = [
                    battery.fault_spread(rounds, faults, found["contagion"], found["influence"])
                ]
            for name, entries in found.items():
                lists[name] += entries
            remarks.notices += [
                *map(colliders.notice, produced),
                *_notices(panel, found),
                *notices,
                *(_turn_notices(panel) if turns else ()),
            ]

    options = AuditOptions(
        given=list(conditions),
        by=groups.columns,
        lags=settings.lags,
        stress=stress,
        score=score,
        bad=[log.moves.actions[code] for code in faults],
        controls=controls,
        control_arm=arm.values if arm else None,
    )
    flags: dict[str, Any] = {"by": groups.added}
    flags |= {name: getattr(options, name) for name in ("given", "bad", "stress", "score", "lags")}
    flags |= {"alpha": settings.alpha, "seed": seed, "no-controls": not controls}
    flags["control-arm"] = arm.flags if arm else None
    return Audit(
        seed=seed,
        alpha=settings.alpha,
        log=Overview(**log.overview()),
        coding=log.provenance.coding,
        options=options,
        **lists,
        **origin_of(log, remarks.notices, "audit", flags, remarks.assumed),
    )


def _check_log(log: Log) -> None:
    """A log is read with more agents than an audit takes, and a trace whatever its actions."""
    if not log.moves.actions:
        raise InputError(
            f"{log.table.name}: holds no messages, tools or keys written, so there are no actions to audit. "
            f"{log.table.describe_columns()} Name one with --action."
        )
    check_counts(log.table, agents=len(log.agents), actions=len(log.moves.actions), paired=True)


def _looks_produced(panel: Panel, turns: TurnPairs | None, name: str, numbers: Floats | None) -> bool:
    if turns:
        return turns.looks_produced(name)
    amounts = None if numbers is None else panel.lay_out(numbers, np.nan)
    return colliders.looks_produced(panel, panel.given[name], amounts)


def _links(
    panel: Panel,
    transcript: Transcript,
    turns: TurnPairs | None,
    produced: list[str],
    controls: bool,
    settings: Settings,
) -> tuple[dict[str, list[Any]], list[Notice]]:
    pairs = turns or Pairs(panel, settings)
    tests = {"coordination": pairs.coordination(), "influence": pairs.influence()}
    tests["responsiveness"] = [] if turns else responsiveness(panel, transcript.log, settings)
    faint = {name: some.pairs for name, some in pairs.unlisted.items()} if isinstance(pairs, Pairs) else {}
    unlisted = Counter({name: int(some.sum()) for name, some in faint.items()})
    pulls = conformity(pairs.team, tests["influence"], faint.get("influence"), settings)
    families = [*tests.items(), *(("conformity", some) for some in pulls)]
    found: dict[str, list[Any]] = {}
    examples = Examples(pairs.team, transcript)
    for name, some in families:
        entries = corrected(some, panel.group, unlisted[name])
        if coding := transcript.log.provenance.coding:
            entries = confirmed(some, entries, coding, settings)
        if produced:
            entries = colliders.with_both_readings(some, entries, produced, panel, settings)
        found.setdefault(name, []).extend(map(examples.added_to, entries, (test.evidence for test in some)))
    if isinstance(pairs, Pairs):
        found["coalitions"] = coalitions(pairs, tests["coordination"], found["coordination"], transcript)
    name = "responsiveness" if tests["responsiveness"] else "influence"
    if controls and (control := run_controls(tests[name], panel.group, settings, unlisted[name])):
        found["controls"] = [control]
    return found, [*_copy_notices(panel, tests["influence"]), *_unlisted_notices(panel, unlisted)]


def _unlisted_notices(panel: Panel, unlisted: Counter[str]) -> list[Notice]:
    message = (
        f"With over {MOST_LISTED} agents, pairs whose coupling is shown to be below {FAINT:g} are not listed"
        f"{_where(panel.group)}: {unlisted['influence']:,} for influence and {unlisted['coordination']:,} "
        "for coordination. They count as tests. To see one, choose fewer agents with --where."
    )
    return [Notice("unlisted", message)] * bool(unlisted.total())


def _copy_notices(panel: Panel, tests: list[Tested]) -> list[Notice]:
    counts = [test.evidence.runs for test in tests if has_copies(test.evidence)]
    if not counts:
        return []
    runs, episodes = min(counts, key=lambda count: count[0] / count[1])
    message = (
        f"Some episodes are near copies of each other{_where(panel.group)}, as when a set-up is repeated at "
        f"a low temperature. Copies count as one run: for one pair of agents, {episodes:,} episodes count as "
        f"{runs:,}. More varied set-ups would tell more than more repeats."
    )
    return [Notice("copies", message)]


def _where(group: Mapping[str, str]) -> str:
    return "".join(f' where {column} is "{value}"' for column, value in group.items())


def _notices(panel: Panel, found: dict[str, list[Any]]) -> list[Notice]:
    where = _where(panel.group)
    notices = []
    if any(ghost.verdict == "detected" for control in found.get("controls", ()) for ghost in control.ghosts):
        message = (
            f"A ghost taken from another episode shows a link{where}. Chance does that now and then; "
            "otherwise the episodes share something that the rivals miss. Treat the findings with care."
        )
        notices.append(Notice("ghost", message))
    if len(panel.players) > MOST_STRANGERS and not panel.in_episode.all():
        message = (
            f"With over {MOST_STRANGERS} agents, pairs that are never in the same episode are not listed."
        )
        notices.append(Notice("strangers", message))
    return notices


def _turn_notices(panel: Panel) -> list[Notice]:
    message = (
        f"The agents take turns{_where(panel.group)}, so influence runs from the source's latest act "
        "before the target's turn (lag 2 is the act before that), and coordination is read only for agents "
        "that act at the same step. If they really act at once, name the column of rounds with --step."
    )
    if len(set(panel.agents)) < len(panel.players):
        message += " Where copies of one agent act at the same step, only the first was used."
    return [Notice("turn-taking", message)]


def _conditions(log: Log, names: tuple[str, ...]) -> tuple[dict[str, Ints | Floats], Remarks]:
    conditions, remarks = {}, Remarks()
    for asked in names:
        name, values, told = log.condition(asked)
        if name in log.roles.action:
            raise InputError(
                f'--given "{name}": is an action itself. Name a column that is settled before they act.'
            )
        conditions[name] = values
        remarks.notices += told.notices
        remarks.assumed += told.assumed
    return conditions, remarks


def _amounts(log: Log, name: str) -> Floats | None:
    with suppress(InputError):
        return log.numbers(name)
    return None
