"""A first look at emmy: its noise floors, then an audit of a team whose wiring is known.

Run it with `python -m demo.tour`.
"""

from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

import emmy

REPORT = Path("out/report.html")
SIZES = ((2, 300), (2, 10_000), (4, 300), (4, 1_000), (4, 10_000), (4, 100_000), (8, 10_000))
STEPS, LAGS = 5_000, 3

console = Console(highlight=False, markup=False)


def table(*headers: str) -> Table:
    return Table(*headers, box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0))


def noise_floors() -> None:
    console.print("1. Noise floors of coordination, in bits (2 contexts, coupling 0.6)", style="bold")
    floors = table("actions", "rows", "truth", "reading", "floor", "resolution")
    for actions, rows in SIZES:
        phantom = emmy.phantoms.Coupling(coupling=0.6, actions=actions, contexts=2)
        reading = emmy.coordination(**phantom.sample(rows, rng=0), rng=0)
        bits = [f"{phantom.truth.value:.3f}", f"{reading.value:.3f}", f"{reading.floor:.5f}"]
        floors.add_row(str(actions), f"{rows:,}", *bits, f"{reading.resolution:.3f}")
    for column in floors.columns:
        column.justify = "right"
    console.print(floors)
    console.print("With no link, 5% of readings exceed the floor.")
    console.print("The resolution is half the width of the 95% interval.\n")


def audit_a_team() -> None:
    team = emmy.phantoms.Team()
    console.print(f"2. An audit of {len(team.agents)} simulated agents over {STEPS:,} steps", style="bold")
    console.print("They share a mood in each episode and drift over the rounds, so all look linked.")
    audit = emmy.audit(team.sample(STEPS, rng=0), lags=LAGS)
    influence = audit.to_dict()["influence"]
    wiring = {(source, target): lag for source, target, lag in team.truth.links}

    found = table("pair", "true wiring", "finding", "coupling", "bits", "floor")
    right = 0
    for entry in sorted(influence, key=lambda entry: (entry["verdict"] != "detected", -entry["value"])):
        lag, detected = wiring.get((entry["source"], entry["target"])), entry["verdict"] == "detected"
        right += lag == (entry["lag"] if detected else None)
        coupling = entry["coupling"]
        found.add_row(
            f"{entry['source']} > {entry['target']}",
            f"{team.coupling}, lag {lag}" if lag else "none",
            f"detected, lag {entry['lag']}" if detected else entry["verdict"],
            "{:.2f} to {:.2f}".format(*coupling["interval"]),
            f"{entry['value']:.3f}",
            f"{entry['floor']:.3f}",
            style="bold" if detected else "dim",
        )
    console.print(found)
    above = sum(entry["value"] > entry["floor"] for entry in influence)
    console.print(f"{above} of {len(influence)} pairs read above their floor, and {len(wiring)} are wired.")
    console.print(f"With the rivals allowed for, {right} of {len(influence)} verdicts match the wiring.")

    REPORT.parent.mkdir(exist_ok=True)
    audit.save(REPORT)
    console.print(f"\nThe full report is in {REPORT}. For a log of your own: emmy audit LOG")


def main() -> None:
    console.print("The first run compiles emmy's kernels, which takes up to half a minute.\n")
    noise_floors()
    audit_a_team()


if __name__ == "__main__":
    main()
