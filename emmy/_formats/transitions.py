"""The transition log: one row each time a node of a running team finishes."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
import polars as pl

from emmy._base.errors import InputError
from emmy._formats import limits
from emmy._formats.columns import Sheet, as_categories, without_rare
from emmy._formats.format import File, Format, Records, has
from emmy._formats.labels import name_key, spelled
from emmy._formats.memory import as_table, frame_of_records
from emmy._formats.remarks import Remarks

FORMAT = "emmy.transitions/1"
_CHUNK = 1 << 22  # bytes parsed at one time
_PIECE = 1 << 17  # bytes that a torn line sends the slow way, line by line
_LABELS = ("format", "run_id", "node", "keys_written", "votes")
_TEXT = re.compile(rb'"[^"\\\n]*(?:\\.[^"\\\n]*)*"')
_NO_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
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
        return isinstance(row, dict) and (declared([row.get("format")]) or has_transition_keys(row))
    return False


def declared(formats: Iterable[Any]) -> bool:
    return any(str(found).startswith("emmy.transitions/") for found in formats)


def has_transition_keys(names: Iterable[Any]) -> bool:
    return {name_key(str(name)) for name in names} >= _KEYS


def _read(file: File) -> Sheet:
    with file.path.open("rb") as lines:
        return read_transitions(lines, file.name, file.remarks)


def _holds_rows(records: Records) -> bool:
    return any(has(first) and has_transition_keys(first) for first in records.sample[:1])


def read_transitions(file: IO[bytes], name: str, remarks: Remarks) -> Sheet:
    """JSON Lines, a chunk at a time, so that the text is never held whole."""
    frames: list[pl.DataFrame] = []
    numbers = []
    torn: list[int] = []
    schema: dict[str, pl.DataType] = {}
    line = 1
    for chunk in _chunks(file, _CHUNK):
        whole = _parsed(chunk, schema)
        is_one = whole is not None or _is_sprawling(chunk)
        for piece in [chunk] if is_one else _chunks(io.BytesIO(chunk), _PIECE):
            frame = whole if whole is not None else _parsed(piece, schema)
            count = _line_count(piece) if frame is None else frame.height
            lines = np.arange(line, line + count, dtype=np.int32)
            if frame is None:
                rows = _whole_rows(piece, line, name, torn)
                mended = "\n".join(json.dumps(row) for row in rows.values()).encode()
                frame, lines = _parsed(mended, schema), np.fromiter(rows, np.int32)
                frame = frame_of_records(list(rows.values()), name) if frame is None else frame
            frames.append(as_categories(frame, _repeating(frame)))
            numbers.append(lines)
            line += count
        limits.check_size(line, name)
    warn_of_torn(name, torn, remarks)
    return Sheet(_joined(frames), "line", np.concatenate(numbers))


def warn_of_torn(name: str, lines: list[int], remarks: Remarks) -> None:
    if lines:
        more = f" (so {'is' if len(lines) == 2 else 'are'} {len(lines) - 1:,} more)" * (len(lines) > 1)
        remarks.warn(
            "torn-line",
            f"{name}, line {lines[0]}: is cut short, as a crash leaves it{more}. The rest was read.",
        )


def _chunks(file: IO[bytes], size: int) -> Iterator[bytes]:
    while chunk := (file.read(size) + file.readline()).removeprefix(b"\xef\xbb\xbf"):
        yield chunk


def _line_count(chunk: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n"))) + (not chunk.endswith(b"\n"))


def _parsed(chunk: bytes, schema: dict[str, pl.DataType]) -> pl.DataFrame | None:
    """The chunk as polars reads it, with lists as JSON text; None unless each line is one row.

    Inferring the types takes three times as long as reading, so `schema` keeps them from chunk to chunk.
    """
    frame = _attempt(chunk, schema=schema) if schema and chunk else None
    if frame is None or _misses_a_field(chunk, frame):
        frame = None if _is_sprawling(chunk) else _attempt(chunk, infer_schema_length=None)
        if frame is None:
            return None
        for name, kind in frame.schema.items():
            if kind != pl.Null and not (kind == pl.Int64 and schema.get(name) == pl.Float64):
                schema[name] = pl.String() if kind == pl.List else kind
        if pl.List in frame.dtypes:
            frame = _attempt(chunk, schema={name: schema.get(name, pl.String()) for name in frame.columns})
    if frame is None or frame.height != _line_count(chunk):
        return None
    while pl.Struct in frame.dtypes:
        frame = pl.DataFrame(list({part.name: part for column in frame for part in _fields(column)}.values()))
    return frame


def _is_sprawling(chunk: bytes) -> bool:
    """Whether it has too many keys or levels for polars, which would make a column of each."""
    brackets = _TEXT.sub(b"", chunk).translate(None, _NO_BRACKETS)
    steps = np.frombuffer(brackets.translate(bytes.maketrans(b"[{]}", b"\1\1\xff\xff")), np.int8)
    keys = set(re.findall(rb'"[^"]*" *:', chunk))
    return bool(np.cumsum(steps).max(initial=0) > limits.NESTING) or len(keys) > limits.RARE_KEYS


def _attempt(chunk: bytes, **how: Any) -> pl.DataFrame | None:
    try:
        return pl.read_ndjson(chunk, **how)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None


def _misses_a_field(chunk: bytes, frame: pl.DataFrame) -> bool:
    """Whether the text has keys beyond those that gave a value or hold null. A false yes only costs time."""
    # Each pair of bytes as one number, from both offsets: several times as fast as bytes.count.
    pairs = (np.frombuffer(chunk, "<u2", (len(chunk) - at) // 2, at) for at in (0, 1))
    keys = sum(int(np.count_nonzero(some == int.from_bytes(b'":', "little"))) for some in pairs)
    unread = keys - sum(len(column) - column.null_count() for column in frame)
    return unread != 0 and unread != chunk.count(b'":null') + chunk.count(b'": null')


def _fields(column: pl.Series) -> list[pl.Series]:
    if column.dtype != pl.Struct:
        return [column]
    return [field.alias(f"{column.name}.{field.name}") for field in column.struct.unnest()]


def _repeating(frame: pl.DataFrame) -> list[str]:
    """Text columns to store as categories. The same in every chunk, or joining them would undo it."""
    return [column.name for column in frame if column.dtype == pl.String and column.name in _LABELS]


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


def _joined(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """The chunks one under another. Whole numbers widen to floats, and any other mixture to text."""
    if len(frames) == 1:
        return frames[0]
    text = [name for name in _LABELS if any(frame.schema.get(name) == pl.Categorical for frame in frames)]
    alike = [
        frame.with_columns(
            spelled(frame[name]).cast(pl.Categorical)
            for name in text
            if frame.schema.get(name, pl.Categorical) != pl.Categorical
        )
        for frame in without_rare(frames)
    ]
    return pl.concat(alike, how="diagonal_relaxed", rechunk=False)


LINES = Format("a transition log", File, lambda file: opens_transitions(file.head), _read)
ROWS = Format("a transition log", Records, _holds_rows, as_table)
