"""From the sheets of a source to one table."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from emmy._base.checks import names_of, several
from emmy._base.errors import InputError
from emmy._base.wording import quoted
from emmy._formats.columns import Sheet, stack
from emmy._formats.files import read_sheets
from emmy._formats.grid import Header
from emmy._formats.labels import name_key, typed_labels
from emmy._formats.names import candidates
from emmy._formats.remarks import Remarks
from emmy._formats.transitions import FORMAT, declared, has_transition_keys
from emmy._logs.margins import index_columns, without_totals
from emmy._logs.options import Where
from emmy._logs.rows import rows_where
from emmy._logs.table import FILE, InputTable, RowOrigin

_KINDS = {
    "table": "a table of moves",
    "transitions": "a transition log",
    "chat": "a chat",
    "otel": "an OpenTelemetry export",
    "inspect": "an Inspect log",
}


@dataclass(frozen=True, eq=False)
class ParsedInput:
    """An input, parsed once. A command may look at its table, and then hand it to `read`."""

    table: InputTable
    inputs: tuple[tuple[str, str], ...]
    """The path and the SHA-256 of each file."""
    paths: tuple[str, ...]
    """The files and folders, as they were named."""
    remarks: Remarks

    @classmethod
    def of(cls, source: Any, header: Header) -> "ParsedInput":
        table, inputs = _load(source, header, remarks := Remarks())
        return cls(table, inputs, names_of(source) if inputs else (), remarks)

    def rows(self, missing: Any, where: Where) -> InputTable:
        """The rows that --where keeps, with the markers of --missing."""
        return rows_where(replace(self.table, missing=tuple(typed_labels(several(missing)))), where)


def _load(source: Any, header: Header, remarks: Remarks) -> tuple[InputTable, tuple[tuple[str, str], ...]]:
    """The table, and the path and SHA-256 of each file in it."""
    sheets = without_totals(read_sheets(source, header, remarks), remarks)
    table = _table(sheets)
    table = replace(table, index=index_columns(table.frame))
    inputs = tuple((sheet.name, sheet.digest) for sheet in sheets if sheet.digest)
    if not inputs:
        return replace(table, numeric=frozenset(map(table.find, sheets[0].numeric))), ()
    names = file_names([Path(sheet.name) for sheet in sheets])
    owner = np.repeat(np.arange(len(sheets), dtype=np.uint32), [origin.height for origin in table.origins])
    files = pl.Series(FILE, names, pl.Enum(names)).gather(owner)
    return replace(table, frame=table.frame.with_columns(files)), inputs


def file_names(paths: Sequence[Path]) -> list[str]:
    """Each file's name without its ending, with as much of the path as it takes to tell them apart."""
    full = [Path(os.path.abspath(path)) for path in paths]
    for depth in range(1, max(len(path.parts) for path in full)):
        names = ["/".join((*path.parts[-depth:-1], path.stem)) for path in full]
        if len(set(names)) == len(names):
            break
    else:
        names = [str(path) for path in paths]
    return [name.encode(errors="backslashreplace").decode() for name in names]


def _table(sheets: list[Sheet]) -> InputTable:
    """The sheets one under another, with columns matched whatever their case and spaces."""
    spelling: dict[str, str] = {}
    frames, origins = [], []
    kinds: dict[str, str] = {}
    for sheet in sheets:
        name, frame = sheet.name, sheet.frame
        keys = [name_key(column) for column in frame.columns]
        frame = frame.clone()
        frame.columns = [
            spelling.setdefault(key, column) if keys.count(key) == 1 else column
            for column, key in zip(frame.columns, keys, strict=True)
        ]
        frames.append(frame)
        renamed = dict(zip(sheet.frame.columns, frame.columns, strict=True))
        shared = frozenset(renamed[column] for column in sheet.shared if column in renamed)
        origins.append(
            RowOrigin(name, tuple(frame.columns), frame.height, sheet.unit, sheet.numbers, sheet.turn, shared)
        )
        is_transitions = sheet.kind == "table" and _holds_transitions(InputTable(frame, (origins[-1],)))
        kinds.setdefault("transitions" if is_transitions else sheet.kind, name)
    if len(kinds) > 1:
        found = ", and ".join(f"{name} is {_KINDS[kind]}" for kind, name in kinds.items())
        raise InputError(f"{found}. Name logs of one kind at a time.")
    return InputTable(stack(frames), tuple(origins), kind=next(iter(kinds)))


def _holds_transitions(table: InputTable) -> bool:
    """Whether a table, from any format, has the transition log's columns, in a version that is known."""
    if "format" in table.columns and declared((formats := table.labels("format")).values):
        if (other := (formats.values != FORMAT).to_numpy()).any():
            row, found = formats.first(other)
            raise InputError(
                f"{table.place(row)}: has the format {quoted(found)}, and this emmy reads {quoted(FORMAT)}. "
                "Upgrade emmy to read it."
            )
        return True
    is_plain = all(candidates(role, table.columns) for role in ("agent", "action")) and not any(
        name_key(name) == "keyswritten" for name in table.columns
    )
    return has_transition_keys(table.columns) and not is_plain
