"""A regression's terms, and their columns of numbers. A long log's are made a chunk at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate, pairwise

import numpy as np
from scipy import sparse

from emmy._base.types import Floats, Ints
from emmy._estimators.columns import Codes, compact
from emmy._estimators.timeline import Timeline
from emmy._kernels import regression
from emmy._kernels.counting import group, look_up, run_starts, tally
from emmy._link.variables import MOST_LABELS, Step

_HELD_ROWS = 2**17  # up to so many are one chunk, and what is made of them is kept
_CHUNK_CELLS = 60_000  # rows × dimensions of one term, so that a dozen terms stay in the processor's cache
_LINE = 16  # float32 in a cache line
_NO_RUNS = np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class RunningMeans:
    """A variable's exponentially weighted means at two half-lives, from its episode's start up to a step."""

    step: Step
    age: Ints
    half_lives: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Factor:
    """A free level for each code."""

    codes: Codes
    rising: bool = False
    """Whether the code mostly goes up by one from row to row, as the rounds do."""

    @classmethod
    def of_rounds(cls, clock: Ints) -> "Factor":
        if clock.max() > 4 * len(clock):
            clock = np.unique(clock, return_inverse=True)[1].astype(np.int32)
        # A round that one episode alone reaches cannot be compared with anything: these share a level.
        shared = tally(clock, int(clock.max()) + 1)[:-1] > 1
        number = np.where(shared, np.cumsum(shared) - 1, shared.sum()).astype(np.int32)
        return cls(Codes(clock if shared.all() else look_up(number, clock), int(number.max()) + 1), True)

    def layout(self, chunk: slice) -> tuple[Ints, Ints, bool]:
        """As the kernels take it."""
        values, runs = self.codes.values[chunk], self._runs
        if len(runs) and len(values) < len(self.codes.values):
            first, last = np.searchsorted(runs, [chunk.start + 1, chunk.stop])
            runs = np.concatenate(([0], runs[first:last] - chunk.start, [len(values)]))
        return values, runs, self.rising

    @cached_property
    def _runs(self) -> Ints:
        runs = run_starts(self.codes.values, int(self.rising))
        return runs if len(runs) * 8 < len(self.codes.values) else _NO_RUNS

    @cached_property
    def weights(self) -> Floats:
        """[level, 1]: what turns sums into means."""
        return np.asarray(1 / np.maximum(tally(*self.codes)[:-1, None], 1))

    def crossed(self, other: "Factor") -> sparse.csr_array:
        """The rows at each [level, other's level]."""
        (a, height), (b, width) = self.codes, other.codes
        cells, first = compact(a.astype(np.int64) * width + b, height * width)
        order, starts = group(a[first], height)
        return sparse.csr_array((tally(*cells)[order] * 1.0, b[first][order], starts), (height, width))


Regressor = Step | RunningMeans | None
"""None is the constant."""
Term = Regressor | Factor


class Design:
    """Terms as columns of numbers at some rows, with at most `labels` labels for each."""

    def __init__(self, timeline: Timeline, rows: Ints, labels: int = MOST_LABELS, width: int = 1) -> None:
        """`width` is that of a usual term."""
        self._timeline, self.rows, self._labels = timeline, rows, labels
        size = _HELD_ROWS if len(rows) <= _HELD_ROWS else _CHUNK_CELLS // (width * _LINE) * _LINE
        self.chunks = [slice(at, min(at + size, len(rows))) for at in range(0, max(len(rows), 1), size)]
        self._places: dict[Step | RunningMeans, Ints] = {}
        self._means: dict[RunningMeans, Floats] = {}

    def held(self, make: Callable[[slice], Floats]) -> Callable[[slice], Floats]:
        """`make`, which is called only once if the rows are one chunk."""
        if len(self.chunks) > 1:
            return make
        made = make(self.chunks[0])
        return lambda _: made

    def width(self, term: Regressor) -> int:
        if isinstance(term, RunningMeans):
            return len(term.half_lives) * self.width(term.step)
        return len(term.variable.features(self._labels).table) if term else 1

    def of(self, terms: Sequence[Regressor], chunk: slice = slice(None)) -> Floats:
        """[variable, row], as a new array."""
        ends = list(accumulate(map(self.width, terms), initial=0))
        columns = aligned(ends[-1], len(self.rows[chunk]))
        for term, (start, stop) in zip(terms, pairwise(ends), strict=True):
            self._fill(term, chunk, columns[start:stop])
        return columns

    def _fill(self, term: Regressor, chunk: slice, out: Floats) -> None:
        if term is None:
            out[:] = 1
        elif isinstance(term, Step):
            table, column, *_ = term.variable.features(self._labels)
            if term not in self._places:
                self._places[term] = self._timeline.pick(term.read(column), self.rows)
            fill = regression.gather if term.variable.is_dense else regression.corners
            fill(table, self._places[term][chunk], out)
        elif term in self._means:
            out[:] = self._means[term]
        else:
            step = term.step
            table, column, *_ = step.variable.features(self._labels)
            if term not in self._places:
                in_step = step.start is self._timeline.rows
                self._places[term] = self.rows if in_step else look_up(step.start, self.rows)
            back, weights = step.earlier[1] if step.earlier else 0, _weights(term.half_lives)
            means = out.reshape(len(weights), len(table), -1)
            regression.running_means(table, column, term.age, weights, self._places[term][chunk], back, means)
            if len(self.chunks) == 1:  # they are slow to take
                self._means[term] = out.copy()


def aligned(variables: int, rows: int) -> Floats:
    """An empty array that starts on a cache line. Vectors that straddle two take twice as long to load."""
    spare = np.empty(variables * rows + _LINE, np.float32)
    return spare[-spare.ctypes.data // spare.itemsize % _LINE :][: variables * rows].reshape(variables, rows)


@cache
def _weights(half_lives: tuple[float, float]) -> Floats:
    """[half-life, age]: the latest step's share of the mean, up to the age that float32 cannot remember."""
    keeps = 0.5 ** (1 / np.array(half_lives)[:, None])
    ages = np.arange(round(max(half_lives) * np.finfo(np.float32).nmant))
    return np.asarray((1 - keeps) / (1 - keeps ** (ages + 1)), np.float32)
