"""Writing the transition log."""

import json
import math
import os
import re
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

from emmy._base.errors import InputError
from emmy._live.checks import amount, count, items, label

FORMAT = "emmy.transitions/1"

# How each row of ours begins. Matching this is several times faster than parsing the row.
_START = re.compile(rb'\{"format": "[^"]*", "run_id": ("(?:[^"\\]|\\.)*"), "seq": (\d+),')


def _truth(value: Any, name: str) -> bool:
    if isinstance(value, Iterable) or value not in (0, 1):
        raise InputError(f"{name}: is {value!r}. Pass True or False.")
    return bool(value)


def _score(value: Any, name: str) -> float:
    return amount(value, name, -math.inf)


def _votes(value: Any, name: str) -> list[Any]:
    return [None if vote is None else label(vote, name) for vote in items(value, name)]


_OPTIONAL: dict[str, Callable[[Any, str], Any]] = {
    **dict.fromkeys(("sources_total", "sources_unique", "revisions", "errors", "context_tokens"), count),
    "success": _truth,
    "cost": amount,
    "score": _score,
    "votes": _votes,
}


class Recorder:
    """Appends a row to a transition log each time a node finishes.

    Any number of threads and processes may share the file. A row is with the operating system by the time
    `record` returns, and the file is not held open, so there is nothing to flush or close.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f'path: is {path!r}. Pass the name of a file, such as "runs.jsonl".')
        self.path = Path(path).expanduser().absolute()
        self._next: dict[bytes, int] = {}
        self._seen = (0, 0)  # the file's inode, and how many of its bytes `_next` accounts for
        with self._alone():  # fail now, and not in the middle of a run
            pass

    def __repr__(self) -> str:
        return f"Recorder({str(self.path)!r})"

    def record(
        self,
        run_id: str | int | uuid.UUID,
        node: str,
        *,
        keys_written: Iterable[str] = (),
        tokens: int | None = None,
        elapsed_s: float | None = None,
        ts: datetime | None = None,
        **fields: Any,
    ) -> None:
        """Append one row. Its `seq` is the next of its run in the file, and `ts` is now unless given.

        `tokens`, `elapsed_s` and `cost` are this row's own. `sources_total`, `sources_unique`, `revisions`,
        `errors`, `success`, `score`, `votes` and `context_tokens` are the run's state so far. Any other
        field is a label of yours, such as `task`. None is unknown.
        """
        run = _name(run_id, "run_id")
        keys = list(keys_written) if isinstance(keys_written, Mapping) else keys_written
        row = {
            "node": _name(node, "node"),
            "keys_written": [_name(key, "keys_written") for key in items(keys, "keys_written")],
            "tokens": None if tokens is None else count(tokens, "tokens"),
            "elapsed_s": None if elapsed_s is None else amount(elapsed_s, "elapsed_s"),
            "ts": _moment(ts),
        } | _checked(fields)
        key = json.dumps(run).encode()
        with self._alone() as file:
            torn = self._catch_up(file)
            seq = self._next.get(key, 0)
            line = json.dumps({"format": FORMAT, "run_id": run, "seq": seq} | row)
            file.write(b"\n" * torn + line.encode() + b"\n")
            self._next[key] = seq + 1

    @contextmanager
    def step(self, run_id: str | int | uuid.UUID, node: str, **fields: Any) -> Iterator[dict[str, Any]]:
        """Time a block and record it, even if it raises. Set further fields in the dict that it gives."""
        start = time.perf_counter()
        try:
            yield fields
        finally:
            fields.setdefault("elapsed_s", round(time.perf_counter() - start, 6))
            self.record(run_id, node, **fields)

    @contextmanager
    def _alone(self) -> Iterator[BinaryIO]:
        """The file, while no other recorder has it."""
        try:
            with open(self.path, "a+b") as file, _locked(file):
                yield file
                file.flush()
        except OSError as error:
            raise InputError(
                f"{self.path}: cannot be written ({error.strerror or error}). "
                "Name a file in a folder that exists and that you may write to."
            ) from None

    def _catch_up(self, file: BinaryIO) -> bool:
        """Count the rows written since the last call, by anyone. Says whether the last line is torn."""
        status = os.fstat(file.fileno())
        inode, offset = self._seen
        if inode != status.st_ino or offset > status.st_size:  # the log was rotated
            offset = 0
        file.seek(offset)
        line = b"\n"
        for line in file:
            if start := _START.match(line):
                self._next[start[1]] = int(start[2]) + 1
        torn = not line.endswith(b"\n")
        self._seen = (status.st_ino, file.tell() - len(line) * torn)
        return torn


if sys.platform == "win32":
    _THREADS = threading.Lock()

    @contextmanager
    def _locked(file: BinaryIO) -> Iterator[None]:
        with _THREADS:
            yield

else:
    import fcntl

    @contextmanager
    def _locked(file: BinaryIO) -> Iterator[None]:
        """Each call opens the file anew, so this keeps out other threads too. It dies with its process."""
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # closing would not do, if a fork has copied the descriptor


def _name(value: Any, name: str) -> str:
    found = label(str(value) if isinstance(value, uuid.UUID) else value, name)
    if isinstance(found, bool | float):
        raise InputError(f"{name}: is {value!r}. Pass text or a whole number.")
    return found.strip() if isinstance(found, str) else str(found)


def _moment(ts: datetime | None) -> str:
    if ts is not None and not isinstance(ts, datetime):
        raise InputError(f"ts: is {ts!r}. Pass a datetime, or leave it out for now.")
    return (ts or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="microseconds")


def _checked(fields: dict[str, Any]) -> dict[str, Any]:
    if taken := fields.keys() & {"format", "seq"}:
        raise InputError(f"{min(taken)}: is filled in by the recorder. Leave it out.")
    row: dict[str, Any] = {
        name: (_OPTIONAL.get(name) or label)(value, name)
        for name, value in fields.items()
        if value is not None
    }
    if row.get("sources_unique", 0) > row.get("sources_total", math.inf):
        raise InputError(
            f"sources_unique: is {row['sources_unique']:,}, which is more than sources_total "
            f"({row['sources_total']:,}). Count each distinct source once in the first."
        )
    return row
