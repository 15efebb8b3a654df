"""`emmy audit`."""

import os
from typing import Annotated, Any

from typer import Argument, Exit, Option

from emmy._cli import flags, streams

FINDING = 3

Several = list[str] | None


def _column(meaning: str) -> Any:
    return Option(metavar="COLUMN", help=meaning)


def audit(
    logs: Annotated[list[str], Argument(metavar="LOG", help="Files, or folders of them.")],
    episode: Annotated[Several, _column("One independent run.")] = None,
    step: Annotated[Several, _column("The time within an episode.")] = None,
    agent: Annotated[Several, _column("Who moved.")] = None,
    action: Annotated[Several, _column("The move; in wide form, one column for each agent.")] = None,
    given: Annotated[Several, _column("Allow for something that drives the agents.")] = None,
    by: Annotated[Several, _column("Analyse each of its values apart.")] = None,
    columns: Annotated[
        Several, Option(metavar="A,B,C", help="Name the columns of a file with no header.")
    ] = None,
    missing: Annotated[Several, Option(metavar="VALUE", help="A marker of a missing value.")] = None,
    where: Annotated[
        Several,
        Option(metavar="COLUMN=VALUE", help="Keep these rows; two values for one column mean either."),
    ] = None,
    recode: Annotated[bool, Option("--recode", help="Relabel the actions within each episode.")] = False,
    lags: Annotated[int, Option(metavar="N", help="Search for influence at lags 1 to N.")] = 1,
    stress: Annotated[str | None, _column("With --score, read curvature under this load.")] = None,
    score: Annotated[str | None, _column("How well the agents did.")] = None,
    bad: Annotated[
        Several, Option(metavar="ACTION", help="Read the contagion of this fault along each link.")
    ] = None,
    no_controls: Annotated[
        bool, Option("--no-controls", help="Skip the ghosts and the planted link.")
    ] = False,
    alpha: flags.Alpha = 0.05,
    seed: flags.Seed = 0,
    jobs: flags.Jobs = None,
    json: flags.Json = False,
    out: Annotated[
        str | None, Option(metavar="FILE", help="Also write a report (.html), JSON (.json) or table (.csv).")
    ] = None,
    fail_on_finding: Annotated[
        bool, Option("--fail-on-finding", help="Exit with status 3 if anything is detected.")
    ] = False,
) -> None:
    """Find who coordinates with whom, and who influences whom.

    Obvious column names need no flag. Repeat a flag for several columns or values.
    The column @file holds each file's name.
    """
    import emmy
    from emmy._cli import outputs
    from emmy._cli.progress import meter
    from emmy._report import outline, terminal
    from emmy._report.files import AUDIT_ENDINGS
    from emmy._workflows.result import LISTS

    path = outputs.checked(out, AUDIT_ENDINGS)
    outputs.spare_inputs(path, map(os.path.expanduser, logs))
    kept: dict[str, list[str]] = {}
    for column, value in flags.assignments("--where", where, "COLUMN=VALUE"):
        kept.setdefault(column, []).append(value)

    with meter("reading the log") as progress:
        log = emmy.read(
            logs,
            episode=episode,
            step=step,
            agent=agent,
            action=action,
            by=by,
            columns=",".join(columns) if columns else None,
            missing=missing,
            where=kept,
            recode=recode,
        )
        outputs.spare_inputs(path, (file for file, _ in log._inputs))  # the files inside folders
        progress("starting; the first run compiles for up to half a minute", 0, 1)
        result = emmy.audit(
            log,
            given=given,
            lags=lags,
            stress=stress,
            score=score,
            bad=bad,
            controls=not no_controls,
            alpha=alpha,
            rng=seed,
            jobs=jobs,
            progress=progress,
        )
    document = result._document
    if json:
        outputs.print_json(document)
    else:
        streams.show(lambda width: terminal.audit_lines(document, width))
    outputs.save(path, result.save)
    if fail_on_finding and any(outline.findings(document[name]) for name in LISTS):
        raise Exit(FINDING)
