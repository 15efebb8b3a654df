"""Where a result came from, and the command line that gives it again."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from emmy._base.errors import Notice
from emmy._logs.log import Log


def provenance(log: Log, notices: Iterable[Notice], command: str, flags: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that end a document: `warnings` (the log's first), `assumed`, `inputs` and `command`."""
    return {
        "warnings": [asdict(notice) for notice in dict.fromkeys([*log._notices, *notices])],
        "assumed": list(log._assumed),
        "inputs": [{"path": path, "sha256": digest} for path, digest in log._inputs],
        "command": command_line(command, log, flags),
    }


def command_line(command: str, log: Log, flags: Mapping[str, Any]) -> str | None:
    """None for a table that came from memory.

    A list repeats its flag, True gives the bare flag, and None and False leave it out.
    """
    if not log._arguments:
        return None
    words = []
    for flag, values in flags.items():
        for value in values if isinstance(values, list | tuple) else [values]:
            if value is not None and value is not False:
                words += [f"--{flag}"] if value is True else [f"--{flag}", str(value)]
    return shlex.join(["emmy", command, *log._arguments, *words])
