"""The transition log: one row each time a node of a running team finishes."""

import io
import json
import re
from collections.abc import Iterable
from typing import IO, Any

import numpy as np
import polars as pl

from emmy._base.errors import InputError
from emmy._logs import limits
from emmy._logs.formats.columns import Sheet, repetitive, stack
from emmy._logs.formats.memory import frame_of_records
from emmy._logs.labels import counted, name_key, quoted
from emmy._logs.names import candidates
from emmy._logs.table import Remarks, Table

FORMAT = "emmy.transitions/1"
HEAD = 1 << 20  # bytes in which a first whole row is looked for
_CHUNK = 1 << 22  # bytes parsed at one time; a torn line sends only its own chunk the slow way
_KEYS = {"runid", "seq", "node"}


def opens_transitions(head: bytes) -> bool:
    """Whether a file that begins so has one transition on each line. Its first line may be torn."""
    for line in head.lstrip().split(b"\n", 2)[:2]:
        try:
            row = json.loads(line.decode("utf-8-sig"))
        except (ValueError, RecursionError):
            if re.match(rb'(\xef\xbb\xbf)?\{\s*"', line):
                continue
            return False
        return isinstance(row, dict) and (_declared([row.get("format")]) or _has_keys(row))
    return False


def holds_transitions(table: Table) -> bool:
    """Whether a table, from any format, has the transition log's columns, in a version that is known."""
    if "format" in table.columns and _declared((formats := table.labels("format")).values):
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
    return _has_keys(table.columns) and not is_plain


def _declared(formats: Iterable[Any]) -> bool:
    return any(str(found).startswith("emmy.transitions/") for found in formats)


def _has_keys(names: Iterable[str]) -> bool:
    return set(map(name_key, names)) >= _KEYS


def read_transitions(file: IO[bytes], name: str, remarks: Remarks) -> Sheet:
    """JSON Lines, a chunk at a time, so that the text is never held whole."""
    frames: list[pl.DataFrame] = []
    numbers = []
    torn: list[int] = []
    line = 1
    while chunk := (file.read(_CHUNK) + file.readline()).removeprefix(b"\xef\xbb\xbf"):
        count = chunk.count(b"\n") + (not chunk.endswith(b"\n"))
        frame, lines = _parsed(chunk, count), np.arange(line, line + count, dtype=np.int32)
        if frame is None:
            rows = _whole_rows(chunk, line, name, torn)
            frame, lines = frame_of_records(list(rows.values()), name), np.fromiter(rows, np.int32)
        frames.append(_compact(frame))
        numbers.append(lines)
        line += count
        limits.check_size(line, name)
    if torn:
        remarks.warn(
            "torn-line",
            f"{name}, line {torn[0]}: is cut short, as a crash leaves it ({counted(len(torn), 'line')} "
            "like it). The rest was read.",
        )
    return Sheet(_joined(frames), "line", np.concatenate(numbers))


def _parsed(chunk: bytes, lines: int) -> pl.DataFrame | None:
    """The chunk as polars reads it, with lists as JSON text; None unless each line is one flat row."""
    try:
        frame = pl.read_ndjson(io.BytesIO(chunk), infer_schema_length=None)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
    while nested := [column for column in frame if column.dtype == pl.Struct]:
        fields = [
            field.alias(f"{column.name}.{field.name}")
            for column in nested
            for field in column.struct.unnest()
        ]
        frame = pl.DataFrame([column for column in frame if column.dtype != pl.Struct]).with_columns(fields)
    if frame.height != lines:
        return None
    return frame.with_columns(_as_json(column) for column in frame if column.dtype == pl.List)


def _as_json(lists: pl.Series) -> pl.Series:
    text = lists.alias("").to_frame().to_struct().struct.json_encode()
    return text.str.strip_prefix('{"":').str.strip_suffix("}").replace("null", None).alias(lists.name)


def _whole_rows(chunk: bytes, first: int, name: str, torn: list[int]) -> dict[int, Any]:
    """The row on each line, with the lines that were cut short added to `torn`."""
    rows = {}
    for number, raw in enumerate(chunk.split(b"\n"), first):
        # After a power cut, a file system may leave zeros where the last rows were.
        if not (line := raw.strip(b" \t\r\0").decode(errors="surrogateescape")):
            torn += [number] * (b"\0" in raw)
            continue
        try:
            rows[number] = row = json.loads(line, strict=False)
            line.encode()
            cause = None if isinstance(row, dict) else "is not an object"
        except json.JSONDecodeError as error:
            cause = f"is not valid JSON ({error.msg.removesuffix(' at')})"
            if _cut_short(line, error):
                torn.append(number)
                continue
        except UnicodeError:
            cause = "is not in UTF-8, as JSON must be"
        except (ValueError, RecursionError):
            cause = "is too deep or too long"
        if cause:
            raise InputError(f"{name}, line {number}: {cause}. Correct the line, or remove it.")
    return rows


def _cut_short(line: str, error: json.JSONDecodeError) -> bool:
    """Whether the line is the start of a row: all is well until it ends in mid-air."""
    unfinished = error.msg.startswith("Unterminated") or re.fullmatch(r"[\w.+\\-]*", line[error.pos :])
    return line.startswith("{") and error.msg != "Extra data" and bool(unfinished)


def _compact(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.cast(dict.fromkeys(repetitive(frame.head(1000)), pl.Categorical))


def _joined(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """The chunks one under another. A column keeps its numbers where chunks hold whole ones, or none."""
    kinds: dict[str, set[pl.DataType]] = {}
    for column in (column for frame in frames for column in frame):
        kinds.setdefault(column.name, set()).update([column.dtype] * (column.null_count() < len(column)))
    widest = {
        name: pl.Float64() if found == {pl.Int64(), pl.Float64()} else next(iter(found), pl.String())
        for name, found in kinds.items()
        if len(found) < 2 or found == {pl.Int64(), pl.Float64()}
    }
    return stack(
        [
            frame.with_columns(one.cast(widest[one.name]) for one in frame if one.name in widest)
            for frame in frames
        ]
    )
