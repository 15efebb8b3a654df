"""What every study shares: its flags, seeds, trials, tables, figures and claims.

A study is a module whose docstring opens with its title, and which ends like this:

    def run(study: Study) -> None: ...

    if __name__ == "__main__":
        main(run)
"""

import argparse
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import matplotlib as mpl
import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from rich import box
from rich.console import Console
from rich.table import Table
from scipy import stats

import emmy

Cell = TypeVar("Cell")
Result = TypeVar("Result")

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")

_STYLE = {
    "axes.prop_cycle": mpl.cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9,
    "errorbar.capsize": 2,
    "font.size": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # TrueType, which journals ask for
    "savefig.dpi": 200,
}
_PANEL = (3.5, 3.0)  # inches: one column of a two-column page
_UNWRAPPED = 1_000  # a console this wide never cuts or folds a table

# How often one comparison may fail by sampling error alone. A run makes about a hundred.
CHANCE = 1e-5
BIAS_BITS = 0.0005  # the most bias that emmy claims for a reading in bits, at 10,000 rows


def reach(values: Any) -> float:
    """How far the mean of independent values may stray from its expectation, by Student's t."""
    return float(stats.t.isf(CHANCE / 2, len(values) - 1) * stats.sem(values))


@dataclass(frozen=True)
class Trials:
    """Readings of independent samples that share one true value."""

    truth: float
    readings: Sequence[emmy.Reading]

    COLUMNS = ("truth", "estimate", "bias", "floor", "resolution", "detected")

    @classmethod
    def of(cls, phantom: Any, n: int, count: int, rng: np.random.Generator, plain: bool = False) -> "Trials":
        """The phantom's own metric on `count` samples of `n` rows. With `plain`, `given` is left out."""
        readings = []
        for _ in range(count):
            sample = phantom.sample(n, rng=rng)
            if plain:
                sample.pop("given", None)
            readings.append(getattr(emmy, phantom.metric)(**sample, rng=rng))
        return cls(phantom.truth.plain if plain else phantom.truth.value, readings)

    def each(self, name: str) -> Any:
        """One field of every Reading, with NaN for None."""
        return np.array([getattr(reading, name) for reading in self.readings], float)

    @property
    def estimate(self) -> float:
        return float(self.each("value").mean())

    @property
    def detected(self) -> int:
        return sum(reading.verdict == "detected" for reading in self.readings)

    def row(self) -> list[Any]:
        """The figures that `COLUMNS` names, as means over the trials."""
        floor = self.each("floor").mean()
        errors = [self.estimate - self.truth, f"{floor:.5f}" if floor < 0.01 else floor]
        errors.append(self.each("resolution").mean())
        return [self.truth, self.estimate, *errors, f"{self.detected / len(self.readings):.1%}"]


def draw_trials(axes: Any, settings: Sequence[float], series: dict[str, Sequence[Trials]]) -> None:
    """For each series, the truth as a line, and the mean reading with the middle 95% of single ones."""
    for (label, found), colour, marker in zip(series.items(), COLOURS, "os^Dv", strict=False):
        low, high = np.quantile([trials.each("value") for trials in found], [0.025, 0.975], axis=1)
        axes.plot(settings, [trials.truth for trials in found], color=colour, linewidth=0.8)
        axes.errorbar(settings, (low + high) / 2, (high - low) / 2, fmt="none", color=colour)
        axes.plot(settings, [trials.estimate for trials in found], marker, color=colour, label=label)
    axes.legend(frameon=True)
    axes.set_title("Lines: truth. Bars: middle 95% of trials")


@dataclass
class Study:
    """One run of one study."""

    name: str
    quick: bool
    out: Path
    seed: int
    jobs: int
    claims: list[tuple[str, bool]] = field(default_factory=list)
    _streams: int = 0

    def rng(self) -> np.random.Generator:
        """A fresh stream, which is the same whether the study runs alone or with the others."""
        self._streams += 1
        return np.random.default_rng([self.seed, zlib.crc32(self.name.encode()), self._streams])

    def map(self, work: Callable[[Cell, np.random.Generator], Result], cells: Iterable[Cell]) -> list[Result]:
        """`work(cell, rng)` for each cell, in order. Each has its own seed, so `--jobs` changes no result."""
        tasks = [delayed(work)(cell, self.rng()) for cell in cells]
        return list(Parallel(n_jobs=self.jobs)(tasks))

    def trials(self, phantoms: Iterable[Any], n: int, count: int, *, plain: bool = False) -> list[Trials]:
        """`Trials.of` each phantom."""
        return self.map(lambda phantom, rng: Trials.of(phantom, n, count, rng, plain), phantoms)

    def table(self, title: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """Print a table. Text is printed as it is, floats with four decimals, and None as a dash."""
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for column in table.columns[1:]:
            column.justify = "right"
        for row in rows:
            table.add_row(*map(_text, row))
        print(f"\n{title}")
        Console(width=_UNWRAPPED, markup=False, highlight=False, emoji=False).print(table)
        print()

    def table_trials(
        self, title: str, knob: str, settings: Sequence[float], series: dict[str, Sequence[Trials]]
    ) -> None:
        """Print one row for each series at each setting of a knob."""
        rows = (
            [name, f"{setting:g}", *trials.row()]
            for name, found in series.items()
            for setting, trials in zip(settings, found, strict=True)
        )
        self.table(title, ["reading", knob, *Trials.COLUMNS], rows)

    def claim(self, statement: str, held: bool, figures: str) -> None:
        """Record and print a claim, with the figures that decide it."""
        self.claims.append((statement, bool(held)))
        print(f"{'held  ' if held else 'FAILED'}  {statement}: {figures}", flush=True)

    def claim_truth(self, statement: str, *found: Trials, bias: float = 0.0) -> None:
        """Each mean reading is its truth, to within `bias` and the sampling error. The worst is printed."""
        gaps = np.array([abs(trials.estimate - trials.truth) for trials in found])
        limits = np.array([bias + reach(trials.each("value")) for trials in found])
        worst = int(np.argmax(gaps / limits))
        figures = f"{found[worst].estimate:z.4f} for a true {found[worst].truth:z.4f} ± {limits[worst]:.4f}"
        self.claim(statement, (gaps <= limits).all(), "at worst " * (len(found) > 1) + figures)

    def claim_rare(self, statement: str, count: int, trials: int, rate: float = 0.05) -> None:
        """Something happens in at most a share `rate` of trials, to within the sampling error."""
        most = int(stats.binom.isf(CHANCE, trials, rate))
        figures = f"{count:,} of {trials:,} trials; a rate of {rate:.0%} allows up to {most:,}"
        self.claim(statement, count <= most, figures)

    def claim_nothing(self, statement: str, found: Trials) -> None:
        """Readings pass their floors, or are detected, no more often than `alpha` allows."""
        values = found.each("value")
        size = values if found.readings[0].unit == "bits" else abs(values)  # a slope's floor is two-sided
        over = int((~(size <= found.each("floor"))).sum())
        self.claim_rare(f"{statement} is over the floor only by chance", over, len(values))
        self.claim_rare(f"{statement} is detected only by chance", found.detected, len(values))

    def claim_detected(self, statement: str, *found: Trials) -> None:
        """At least 95% of each set of trials is detected. For effects far above the floor."""
        worst = min(found, key=lambda trials: trials.detected / len(trials.readings))
        figures = f"{worst.detected:,} of {len(worst.readings):,} trials; 95% are needed"
        held = worst.detected >= 0.95 * len(worst.readings)
        self.claim(statement, held, "at worst " * (len(found) > 1) + figures)

    @contextmanager
    def figure(self, panels: int = 1, *, rows: int = 1, name: str | None = None) -> Iterator[list[Any]]:
        """Give a flat list of `rows` × `panels` axes to draw on, then save them as PNG and PDF."""
        with mpl.rc_context(_STYLE):
            figure = Figure(figsize=(_PANEL[0] * panels, _PANEL[1] * rows), layout="constrained")
            yield list(figure.subplots(rows, panels, squeeze=False).flat)
            self.out.mkdir(parents=True, exist_ok=True)
            path = self.out / (name or self.name)
            figure.savefig(f"{path}.png")
            figure.savefig(f"{path}.pdf", metadata={"CreationDate": None})
        print(f"figure  {path}.png and .pdf")


def _text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "-" if np.isnan(value) else f"{value:z.4f}"
    if type(value) is int or isinstance(value, np.integer):
        return f"{value:,}"
    return "-" if value is None else str(value)


def main(*runs: Callable[[Study], None], out: str = "out/phase0") -> NoReturn:
    """Run the studies under the command line's flags, and exit with status 1 if any claim failed."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer trials, with tolerances to match")
    parser.add_argument("--out", type=Path, default=out, metavar="DIR", help=f"for figures (default: {out})")
    parser.add_argument("--seed", type=int, default=0, help="(default: 0)")
    parser.add_argument("--jobs", type=int, default=1, help="processes; changes no result (default: 1)")
    flags = parser.parse_args()
    if flags.seed < 0 or flags.jobs < 1:
        parser.error("--seed must be 0 or more, and --jobs 1 or more")

    claims = []
    for run in runs:
        module = sys.modules[run.__module__]
        study = Study(Path(str(module.__file__)).stem, **vars(flags))
        title = (module.__doc__ or "").partition("\n")[0]
        print(f"== {study.name}: {title}", flush=True)
        start = time.perf_counter()
        run(study)
        print(f"took    {time.perf_counter() - start:.1f} s\n", flush=True)
        claims += [(f"{study.name}: {statement}", held) for statement, held in study.claims]
    failed = [statement for statement, held in claims if not held]
    print(f"{len(claims) - len(failed)} of {len(claims)} claims held.")
    for statement in failed:
        print(f"FAILED  {statement}")
    sys.exit(1 if failed else 0)
