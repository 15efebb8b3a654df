"""From logs and tables to one row for each run: its arm, its task, its start and its measures."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from emmy._base.errors import InputError
from emmy._base.types import Floats, Ints
from emmy._logs.codes import combine
from emmy._logs.formats.grid import Header
from emmy._logs.labels import listed, name_key, quoted, typed_labels
from emmy._logs.log import Log
from emmy._logs.measures import _times, measured
from emmy._logs.numbers import numbers, parse_numbers
from emmy._logs.read import read
from emmy._logs.rows import rows_where
from emmy._logs.runs import runs_of, steps_of
from emmy._logs.sources import _file_names, load
from emmy._logs.table import Remarks, Table
from emmy._workflows.compare import names
from emmy._workflows.timing import latency

_DAY = 86_400.0
_OF_A_LOG = ("success", "score", "cost", "tokens", "latency", "errors", "revisions")


@dataclass(frozen=True)
class Asked:
    """What the user said of the columns."""

    arm: str | None
    task: str | Literal[False] | None
    time: str | None
    measures: tuple[str, ...]
    missing: tuple[Any, ...]
    where: dict[Any, tuple[Any, ...]]


@dataclass
class Part:
    """The runs of one source. `labels` has their arm, task and start, and for a Log their `run`."""

    labels: pl.DataFrame
    measures: dict[str, Floats]
    inputs: tuple[tuple[str, str], ...]
    steps: pl.DataFrame | None = None


def parts_of(logs: Any, asked: Asked, remarks: Remarks) -> list[Part]:
    return [_part(source, name, asked, remarks) for name, source in _sources(logs, asked.arm)]


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _sources(logs: Any, arm: str | None) -> list[tuple[str | None, Any]]:
    """Each source, with the name of its arm unless a column holds that."""
    if isinstance(logs, Mapping) and logs and all(map(_is_source, logs.values())) and arm is None:
        return [(str(name), source) for name, source in logs.items()]
    if not isinstance(logs, list | tuple) or not logs:
        return [(None, logs)]
    if all(map(is_path, logs)):
        paths = [Path(os.path.abspath(os.path.expanduser(path))) for path in logs]
        if len(set(paths)) < len(paths):
            raise InputError(f"{listed(map(str, logs))}: one is given twice. Name each arm's log once.")
        return [(None, logs)] if arm or len(logs) == 1 else list(zip(_file_names(paths), logs, strict=True))
    if all(isinstance(log, Log) or is_path(log) or hasattr(log, "columns") for log in logs):
        return [(None if arm else f"arm {place}", log) for place, log in enumerate(logs, 1)]
    return [(None, logs)]


def _is_source(value: Any) -> bool:
    """Whether a mapping's value is a log or a table, and not a column of one."""
    if isinstance(value, list | tuple) and value:
        return isinstance(value[0], Mapping) or all(is_path(item) and os.path.exists(item) for item in value)
    return isinstance(value, Log | Mapping) or is_path(value) or hasattr(value, "columns")


def _part(source: Any, name: str | None, asked: Asked, remarks: Remarks) -> Part:
    if isinstance(source, Log):
        if asked.missing or asked.where:
            raise InputError("missing= and where= apply when a log is read. Pass them to emmy.read instead.")
        return _of_log(source, name, _arm_column(source._table, name, asked, remarks), asked, remarks)
    wanted = frozenset(name for name in (asked.arm, asked.task, asked.time, *asked.measures) if name)
    table, inputs = load(source, Header(wanted=wanted), remarks)
    arm = _arm_column(table, name, asked, remarks)
    if table.kind != "table":
        # Arms often number their runs alike, and `by` keeps those apart.
        log = read(source, by=arm, missing=asked.missing, where=asked.where)
        return _of_log(log, name, arm, asked, remarks)
    table = rows_where(replace(table, missing=tuple(typed_labels(asked.missing))), asked.where)
    labels, used = _labels(table, np.arange(len(table)), name, arm, asked, remarks)
    _check_one_row_each(table, labels)
    return Part(labels, _numeric_columns(table, used, asked, remarks), inputs)


def _of_log(log: Log, name: str | None, arm: str | None, asked: Asked, remarks: Remarks) -> Part:
    for sentence in log._assumed:
        remarks.assume(sentence)
    for notice in log._notices:
        remarks.warn(notice.code, notice.message)
    table, episode = log._table, log._moves.episode
    runs = runs_of(log).sort("run")
    runs = runs.with_columns(latency(), tokens=pl.when(pl.col("tokens_unknown") == 0).then("tokens"))
    measures = {key: runs[key].cast(pl.Float64).to_numpy() for key in _OF_A_LOG if key in runs.columns}
    for key in set(asked.measures):
        if name_key(key) not in _OF_A_LOG and name_key(key) in map(name_key, table.columns):
            measures[table.find(key)] = _last(
                pl.Series(log._numbers(key), nan_to_null=True), episode
            ).to_numpy()
    labels = _labels(table, episode, name, arm, asked, remarks)[0].with_columns(runs["run"])
    if asked.time is None and runs["start"].null_count() < runs.height:
        labels = labels.with_columns(runs["start"])
    known = {key: values for key, values in measures.items() if not np.isnan(values).all()}
    return Part(labels, known, log._inputs, steps_of(log, only=("ts", "elapsed_s")))


def _arm_column(table: Table, name: str | None, asked: Asked, remarks: Remarks) -> str | None:
    if asked.arm is not None:
        return table.find(asked.arm, "--arm")
    found = names.column_of("arm", table.columns)
    if name is not None:
        if found and name_key(found) == "arm" and len(table.labels(found).values) > 1:
            remarks.warn(
                "arm-column",
                f"Each log was taken as one arm, though {table.name} has several values in {quoted(found)}. "
                f"If those are the arms, pass --arm {quoted(found)}.",
            )
        return None
    if found is None:
        raise InputError(
            f"{table.name}: cannot tell which column names the arm. {table.describe_columns()} Name it with "
            "--arm (@file if each file is one), or give one log for each arm."
        )
    remarks.assume(f"Assumed from the column names: --arm {quoted(found)}.")
    return found


def _labels(
    table: Table, run: Ints, name: str | None, arm: str | None, asked: Asked, remarks: Remarks
) -> tuple[pl.DataFrame, list[str]]:
    """Each run's arm, task and start, and the columns that held them."""
    free = [column for column in table.columns if column != arm]
    task = table.find(asked.task, "--task") if asked.task else None
    if asked.task is None and (task := names.task_column(table, free)):
        remarks.assume(f"Assumed from the column names: --task {quoted(task)}.")
    time = table.find(asked.time, "--time") if asked.time else None
    if time is None and table.kind == "table":
        time = names.column_of("time", free) or next(
            (key for key in free if _holds_moments(table, key)), None
        )
    count = int(run.max()) + 1
    labels = pl.DataFrame(
        {
            "arm": _arms(table, arm, run) if arm else pl.repeat(name, count, eager=True),
            "task": _last(table.labels(task).series(), run) if task else [None] * count,
            "start": _last(pl.Series(_moments(table, time), nan_to_null=True), run)
            if time
            else [None] * count,
        },
        {"arm": pl.String, "task": pl.String, "start": pl.Float64},
    )
    return labels, [column for column in (arm, task, time) if column]


def _arms(table: Table, column: str, run: Ints) -> pl.Series:
    labels = table.labels(column, markers=False).series()
    arms = _last(labels, run)
    for wrong, cause, fix in (
        (arms.gather(run).is_null(), "is empty", "Fill it in, or leave those runs out with --where."),
        (arms.gather(run) != labels, "changes within a run", f"Read the log with by={quoted(column)}."),
    ):
        if wrong.any():
            raise InputError(
                f"{table.place(wrong.arg_true()[0])}: the arm in {quoted(column)} {cause}. {fix}"
            )
    return arms


def _last(values: pl.Series, run: Ints) -> pl.Series:
    """Each run's last known value."""
    rows = pl.DataFrame({"run": run, "value": values})
    return rows.group_by("run").agg(pl.col("value").drop_nulls().last()).sort("run")["value"]


def _holds_moments(table: Table, name: str) -> bool:
    """Whether a column called "time" says when a run was made. It may as well say how long it took."""
    if name_key(name) != "time":
        return False
    amounts = parse_numbers(table.values(name), table, name)
    return not (amounts < 1e9).any()  # 1e9 seconds from 1970 is the year 2001


def _moments(table: Table, name: str) -> Floats:
    if not names.names_nights(name):
        return _times(table, name)
    codes = table.labels(name).codes
    return np.where(codes < 0, np.nan, codes * _DAY)


def _check_one_row_each(table: Table, labels: pl.DataFrame) -> None:
    """Steps of one run would pass for independent runs."""
    if (column := names.column_of("run", table.columns)) is None:
        return
    run = table.labels(column)
    others = (labels[key].rank("dense").fill_null(0).to_numpy() for key in ("arm", "task"))
    key = combine([*others, run.codes + 1], len(table))
    if (again := ~pl.Series(key).is_first_distinct() & pl.Series(run.codes >= 0)).any():
        row = again.arg_true()[0]
        raise InputError(
            f"{table.place(row)}: is a second row for {quoted(run.at(row))} of {quoted(column)}, and a table "
            "must have one row for each run. If the rows are different tasks, name their column with --task. "
            "If they are steps, give them the transition log's columns run_id, seq and node."
        )


def _numeric_columns(table: Table, used: Sequence[str], asked: Asked, remarks: Remarks) -> dict[str, Floats]:
    named = set(map(name_key, asked.measures))
    found, skipped = {}, []
    for name in (column for column in table.columns if column not in used):
        if name_key(name) == "success" and not _mostly_numbers(table, name):
            found[name] = np.asarray(pl.Series(measured(table, "success")).cast(pl.Float64))
        elif name_key(name) in named or (not names.is_counter(name) and _mostly_numbers(table, name)):
            found[name] = numbers(table, name)
        else:
            skipped.append(name)
    if skipped:
        remarks.assume(f"Not compared, as they hold no measurements: {listed(skipped)}.")
    return found


def _mostly_numbers(table: Table, name: str) -> bool:
    if (stored := table.frame[name]).dtype.is_numeric() or stored.dtype == pl.Boolean:
        return stored.null_count() < len(stored)
    column = table.values(name)
    read = ~np.isnan(parse_numbers(column, table, name))[column.codes[column.codes >= 0]]
    return len(read) > 0 and bool(read.mean() >= 0.5)
