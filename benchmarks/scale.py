"""The command line on ten million rows."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from benchmarks._timing import against, size, span, table
from emmy.phantoms import Team

# Agents, steps, lags and actions; and the most seconds and MiB.
CASES = [(100, 100_000, 3, 2, 300, 2048), (100, 100_000, 3, 8, 300, 2048), (1_000, 10_000, 1, 2, 120, 4096)]

# The child reports its own high-water mark: a forked process's rusage starts from its parent's.
_AUDIT = """
import atexit, sys
from emmy._cli import main
peak = lambda: open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
atexit.register(lambda: print(peak(), file=sys.stderr))
main()
"""


def _row(case: tuple[int, ...], folder: Path) -> list[object]:
    agents, steps, lags, actions, seconds, mebibytes = case
    team = Team.random(agents, agents * 6 // 5, lags=lags, rng=0, coupling=0.3, actions=actions, rounds=1_000)
    log, out = folder / "team.parquet", folder / "audit.json"
    pl.DataFrame(
        {name: pl.Series(column.tolist()) for name, column in team.sample(steps, rng=0).items()}
    ).write_parquet(log)
    start = time.perf_counter()
    command = [sys.executable, "-c", _AUDIT, "audit", log, "--lags", str(lags), "--out", out]
    peak = 1024 * int(subprocess.run(command, check=True, capture_output=True, text=True).stderr.split()[-1])
    taken = time.perf_counter() - start
    entries = json.loads(out.read_text())["influence"]
    found = {(e["source"], e["target"], e["lag"]) for e in entries if e["verdict"] == "detected"}
    links = f"{len(found & set(team.links))} of {len(team.links)}, and {len(found - set(team.links))} false"
    return [
        f"{agents:,} × {steps:,}",
        lags,
        actions,
        span(taken),
        against(taken, seconds, most=True),
        size(peak),
        against(peak / 2**20, mebibytes, most=True),
        links,
    ]


def run() -> None:
    if sys.platform != "linux":
        print("\nThe large audit is skipped: its memory is read as Linux reports it.")
        return
    with tempfile.TemporaryDirectory() as folder:
        rows = [_row(case, Path(folder)) for case in CASES]
    columns = [
        "agents × steps",
        "lags",
        "actions",
        "time",
        "target",
        "peak resident memory",
        "target",
        "links found",
    ]
    table("`emmy audit` on ten million rows in Parquet", columns, rows)
