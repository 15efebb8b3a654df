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

AGENTS, LINKS, STEPS = 100, 120, 100_000

# The child reports its own high-water mark: a forked process's rusage starts from its parent's.
_AUDIT = """
import atexit, sys
from emmy._cli import main
peak = lambda: open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
atexit.register(lambda: print(peak(), file=sys.stderr))
main()
"""


def _row(actions: int, folder: Path) -> list[object]:
    team = Team.random(AGENTS, LINKS, rng=0, coupling=0.3, actions=actions, rounds=1_000)
    log, out = folder / "team.parquet", folder / "audit.json"
    pl.DataFrame(
        {name: pl.Series(column.tolist()) for name, column in team.sample(STEPS, rng=0).items()}
    ).write_parquet(log)
    start = time.perf_counter()
    command = [sys.executable, "-c", _AUDIT, "audit", log, "--lags", "3", "--out", out]
    peak = 1024 * int(subprocess.run(command, check=True, capture_output=True, text=True).stderr.split()[-1])
    taken = time.perf_counter() - start
    entries = json.loads(out.read_text())["influence"]
    found = {(e["source"], e["target"], e["lag"]) for e in entries if e["verdict"] == "detected"}
    links = f"{len(found & set(team.links))} of {LINKS}, and {len(found - set(team.links))} false"
    return [
        actions,
        span(taken),
        against(taken, 300, most=True),
        size(peak),
        against(peak / 2**20, 2048, most=True),
        links,
    ]


def run() -> None:
    if sys.platform != "linux":
        print("\nThe large audit is skipped: its memory is read as Linux reports it.")
        return
    with tempfile.TemporaryDirectory() as folder:
        rows = [_row(actions, Path(folder)) for actions in (2, 8)]
    title = f"`emmy audit` on {AGENTS} agents × {STEPS:,} steps in Parquet, lags 1 to 3"
    table(title, ["actions", "time", "target", "peak resident memory", "target", "links found"], rows)
