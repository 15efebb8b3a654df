"""The command line that gives an audit again."""

import shlex
from typing import Any

from emmy._logs.log import Log
from emmy._workflows.findings import Settings


def command_line(log: Log, options: dict[str, Any], settings: Settings) -> str | None:
    """None for a table that came from memory."""
    if not log._arguments:
        return None
    flags = {"by": [name for name in options["by"] if name not in log._roles["by"]]}
    flags |= {name: options[name] for name in ("given", "bad")}
    flags |= {name: [options[name]] for name in ("stress", "score") if options[name] is not None}
    flags |= {"lags": [settings.lags], "alpha": [settings.alpha], "seed": [settings.seed]}
    words = [word for flag, values in flags.items() for value in values for word in (f"--{flag}", str(value))]
    return shlex.join(
        ["emmy", "audit", *log._arguments, *words, *["--no-controls"] * (not options["controls"])]
    )
