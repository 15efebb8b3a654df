"""Least squares: what is left of some variables once others are allowed for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, combinations, pairwise

import numpy as np
from scipy import sparse

from emmy._base.types import Floats
from emmy._kernels import regression
from emmy._link.design import Design, Factor, Regressor, Term, aligned
from emmy._link.variables import Step

_SETTLED = 1e-3  # a sweep that removes fewer squares than this is the last
_MOST_SWEEPS = 200


@dataclass(frozen=True)
class Residuals:
    """A constant, and then what is left of some named responses. A long log's are made anew at each look."""

    spans: dict[str, range]
    spent: int
    """The parameters that were fitted."""
    chunks: list[slice]
    _left: Callable[[slice, int], Floats]
    """The first so many variables, in a chunk."""

    @property
    def width(self) -> int:
        return max(span.stop for span in self.spans.values())

    def up_to(self, *names: str) -> "Residuals":
        """Without the responses that come after all of these."""
        stop = max(self.spans[name].stop for name in names if name in self.spans)
        return replace(self, spans={name: span for name, span in self.spans.items() if span.stop <= stop})

    def __iter__(self) -> Iterator[Floats]:
        """Each chunk's [variable, row]."""
        return (self._left(chunk, self.width) for chunk in self.chunks)

    def by_chunk(self, *names: str) -> Iterator[tuple[slice, list[Floats]]]:
        spans = [self.spans[name] for name in names]
        for chunk in self.chunks:
            left = self._left(chunk, max(span.stop for span in spans))
            yield chunk, [left[span.start : span.stop] for span in spans]

    def of(self, *names: str, every: int = 1) -> list[Floats]:
        """For all the rows at once, or for one in `every` so many."""
        pieces = (
            [np.ascontiguousarray(one[:, -chunk.start % every :: every]) for one in left]
            for chunk, left in self.by_chunk(*names)
        )
        return [np.hstack(some) if len(some) > 1 else some[0] for some in zip(*pieces, strict=True)]


class Regression:
    """Fits that share their factors, and so their sums: each term's products are taken once.

    The rows between two `cuts` have slopes of their own.
    """

    def __init__(self, design: Design, factors: Sequence[Factor], cuts: Sequence[int] = ()) -> None:
        self._design, self._factors, self._cuts = design, factors, cuts or [0, len(design.rows)]
        self._places: dict[Regressor, range] = {}
        self._batches: list[tuple[range, Callable[[slice], Floats]]] = []
        """The places of the terms that came in together, and their columns less the factors' levels."""
        self._grams = np.zeros((len(self._cuts) - 1, 0, 0))

    def residuals(self, responses: Mapping[str, Sequence[Step]], terms: Sequence[Term]) -> Residuals:
        """Of the `terms`, the factors are taken to be this regression's own."""
        steps = [step for some in responses.values() for step in some]
        regressors = [term for term in terms if not isinstance(term, Factor)] + [None] * (not self._factors)
        self._include([*steps, *regressors])
        own = np.array([at for step in steps for at in self._places[step]])
        held = np.array([at for term in dict.fromkeys(regressors) for at in self._places[term]], int)
        slopes, spent = regression.fit_slopes(self._grams, held, own)
        spent -= len(slopes) * (not self._factors)

        widths = (sum(len(self._places[step]) for step in some) for some in responses.values())
        ends = list(accumulate(widths, initial=1))
        spans = {name: range(*span) for name, span in zip(responses, pairwise(ends), strict=True)}
        left, chunks = partial(self._left, own.tolist(), slopes), self._design.chunks
        return Residuals(spans, spent, chunks, left if len(chunks) > 1 else _Kept(left, ends[-1]))

    def _left(self, own: list[int], slopes: Floats, chunk: slice, width: int) -> Floats:
        batches = [(span, made(chunk)) for span, made in self._batches if span.stop <= slopes.shape[1]]
        left = aligned(width, chunk.stop - chunk.start)
        left[0] = 1
        for span, columns in batches:
            for out, at in zip(left[1:], own, strict=False):
                if at in span:
                    out[:] = columns[at - span.start]
        for span, columns in batches:
            some = slopes[:, span.start : span.stop, : width - 1]
            if len(used := np.flatnonzero(some.any(axis=(0, 2)))):
                part = slice(used[0], used[-1] + 1)
                for cut, start, stop in self._stretches(chunk):
                    regression.subtract_fit(left[1:], columns[part], some[cut, part].copy(), start, stop)
        return left

    def _stretches(self, chunk: slice) -> Iterator[tuple[int, int, int]]:
        """Each cut that has rows in the chunk, and where they start and stop in it."""
        for cut, (start, stop) in enumerate(pairwise(self._cuts)):
            if start < chunk.stop and stop > chunk.start:
                yield cut, max(start - chunk.start, 0), min(stop, chunk.stop) - chunk.start

    def _include(self, terms: Sequence[Regressor]) -> None:
        new, first = [term for term in dict.fromkeys(terms) if term not in self._places], self._grams.shape[1]
        if not new:
            return
        ends = list(accumulate(map(self._design.width, new), initial=first))
        self._places |= {term: range(*span) for term, span in zip(new, pairwise(ends), strict=True)}
        self._batches.append((range(first, ends[-1]), self._swept(new, ends[-1] - first)))
        grams = np.zeros((len(self._grams), ends[-1], ends[-1]))
        grams[:, :first, :first] = self._grams
        for chunk in self._design.chunks:
            batches = [(span, made(chunk)) for span, made in self._batches]
            for cut, start, stop in self._stretches(chunk):
                for span, columns in batches:
                    border = regression.products(batches[-1][1], columns, start, stop, span.start == first)
                    grams[cut, first:, span.start : span.stop] += border
        grams[:, :first, first:] = grams[:, first:, :first].swapaxes(1, 2)
        self._grams = grams

    def _swept(self, terms: Sequence[Regressor], width: int) -> Callable[[slice], Floats]:
        design, factors = self._design, self._factors
        raw = design.held(partial(design.of, terms))
        if not factors:
            return raw
        effects = self._effects(self._level_sums(raw, width))

        def swept(chunk: slice) -> Floats:
            columns = raw(chunk)
            for factor, effect in zip(factors, effects, strict=True):
                regression.subtract_levels(columns, *factor.layout(chunk), effect)
            return columns

        return design.held(swept)

    def _level_sums(self, raw: Callable[[slice], Floats], width: int) -> list[Floats]:
        sums = [np.zeros((width, factor.codes.levels)) for factor in self._factors]
        for chunk in self._design.chunks:
            columns = raw(chunk)
            for factor, out in zip(self._factors, sums, strict=True):
                regression.add_level_sums(columns, *factor.layout(chunk), out)
        return [np.ascontiguousarray(one.T) for one in sums]

    def _effects(self, sums: list[Floats]) -> list[Floats]:
        """Take each factor's means out in turn, until the others have nothing more to remove.

        That needs only each level's sum, [level, variable], and how many rows each two levels share.
        """
        factors, effects, settled = self._factors, [np.zeros_like(one, np.float32) for one in sums], 0
        for turn in range(_MOST_SWEEPS * len(factors)):
            at = turn % len(factors)
            means = sums[at] * factors[at].weights
            effects[at] += means
            settled = settled + 1 if np.einsum("lv,lv->v", means, sums[at]).max() < _SETTLED else 1
            if settled == len(factors):
                break
            for other, left in enumerate(sums):
                left -= left if other == at else self._shared[other, at] @ means
        return [np.ascontiguousarray(effect.T) for effect in effects]

    @cached_property
    def _shared(self) -> dict[tuple[int, int], sparse.csr_array | sparse.csc_array]:
        shared: dict[tuple[int, int], sparse.csr_array | sparse.csc_array] = {}
        for a, b in combinations(range(len(self._factors)), 2):
            shared[a, b] = self._factors[a].crossed(self._factors[b])
            shared[b, a] = shared[a, b].T
        return shared


class _Kept:
    """The residuals of rows that are one chunk. They are made anew only if more of them are asked for."""

    def __init__(self, make: Callable[[slice, int], Floats], most: int) -> None:
        self._make, self._most = make, most
        self._left: Floats = np.empty(0)

    def __call__(self, chunk: slice, width: int) -> Floats:
        if width > len(self._left):
            self._left = self._make(chunk, width)
            if width == self._most:
                del self._make  # and with it the regressors
        return self._left[:width]


def factors_in(terms: Sequence[Term]) -> list[Factor]:
    return [term for term in terms if isinstance(term, Factor)]
