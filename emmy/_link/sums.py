"""The residuals' cross-products in each block, which are all that the test needs of a log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from emmy._base.types import Floats, Mask
from emmy._estimators.columns import Codes
from emmy._kernels.cells import add_cell_products, partial_products
from emmy._kernels.counting import group, look_up, tally
from emmy._kernels.regression import NEGLIGIBLE, eigen
from emmy._stats.block_sums import TINY, Norm, sign_flip_p
from emmy._stats.blocks import Blocks


@dataclass(frozen=True)
class Covariance:
    """Of a response with a predictor. Each stratum may have a mapping of its own from one to the other.

    Sizes are slopes: a response that copies the predictor at a share κ of the rows has the size κ.
    """

    cross: Floats
    """[..., stratum, block, predictor, response]."""
    squares: Floats
    """[..., stratum, block, predictor, predictor]."""
    inflation: float = 1.0
    """What undoes the shrinking of the residuals by the parameters fitted across blocks."""

    def __add__(self, other: "Covariance") -> "Covariance":
        return Covariance(self.cross + other.cross, self.squares + other.squares, self.inflation)

    def __mul__(self, weight: float) -> "Covariance":
        return Covariance(self.cross * weight, self.squares * weight, self.inflation)

    @cached_property
    def information(self) -> Floats:
        """How much the predictor varies: its sum of squares."""
        return np.asarray(np.einsum("...sbii->...", self.squares))

    @cached_property
    def _whitener(self) -> Floats:
        return power(self.squares.sum(axis=-3, keepdims=True), -0.5)

    def flat(self, cross: Floats) -> Floats:
        """[..., block, dimension], on the scale of a slope."""
        white = (self._whitener @ cross).swapaxes(-3, -4)
        scale = np.sqrt(np.maximum(self.information, NEGLIGIBLE))[..., None, None]
        return np.asarray(white.reshape(*white.shape[:-3], -1) / scale)

    @cached_property
    def sums(self) -> Floats:
        return self.flat(self.cross)

    @cached_property
    def total(self) -> Floats:
        return np.asarray(self.sums.sum(axis=-2))

    @cached_property
    def _shares(self) -> Floats:
        """[..., stratum, block]: each block's share of the information in each stratum."""
        traces = np.einsum("...ii->...", self.squares)
        return np.asarray(traces / np.maximum(traces.sum(axis=-1, keepdims=True), NEGLIGIBLE))

    @property
    def slopes(self) -> Floats:
        """[..., stratum, 1, predictor, response]."""
        return np.asarray(self._whitener @ self._whitener @ self.cross.sum(axis=-3, keepdims=True))

    @property
    def misfit(self) -> Floats:
        """Each block's cross-product less what the slopes give it, made up for its own pull on them."""
        spare = np.maximum(1 - self._shares, NEGLIGIBLE)[..., None, None]
        return np.asarray((self.cross - self.squares @ self.slopes) * np.sqrt(self.inflation / spare))

    @cached_property
    def errors(self) -> Floats:
        return self.flat(self.misfit)

    @cached_property
    def size(self) -> Norm:
        return Norm.of(self.total, self.errors)

    @property
    def peak(self) -> float:
        """The size in the directions that carry it. A driver may bear on just one label of many."""
        slopes = np.linalg.svd(self.total.reshape(-1, *self.cross.shape[-2:]), compute_uv=False)
        carrying = (slopes**2).sum() ** 1.5 / ((slopes**3).sum() + TINY)
        return float(self.size.value * np.sqrt(slopes.size) / max(carrying, 1))

    @cached_property
    def freedom(self) -> Floats:
        """One less than the number of equal blocks that these are worth."""
        traces = np.einsum("...sbii->...b", self.squares)
        return np.asarray(
            np.maximum(self.information**2 / np.maximum((traces**2).sum(-1), NEGLIGIBLE) - 1, 1)
        )

    @cached_property
    def p_value(self) -> Floats:
        return sign_flip_p(self.sums, self.inflation)

    @property
    def uneven_p(self) -> Floats:
        """The p-value for one set of slopes serving every stratum."""
        cross, squares = (array.sum(axis=(-4, -3), keepdims=True) for array in (self.cross, self.squares))
        return sign_flip_p(
            self.flat(self.cross - self.squares @ (power(squares, -1) @ cross)), self.inflation
        )


class Cells:
    """Each chunk's rows, sorted by which of the responses are known in them, by part and by block."""

    def __init__(self, marks: Mapping[str, Mask], parts: Codes, blocks: Blocks, chunks: list[slice]) -> None:
        keys = np.left_shift(parts.values, len(marks), dtype=np.int32)
        for bit, mark in enumerate(marks.values()):
            keys += mark.view(np.int8) * np.int8(1 << bit)
        kinds = np.flatnonzero(tally(keys, parts.levels << len(marks))[:-1])
        self.marks = {name: (kinds >> bit & 1).astype(bool) for bit, name in enumerate(marks)}
        self.parts = np.arange(parts.levels)[:, None] == kinds >> len(marks)
        """[part, kind of cell]. Only the kinds that occur are kept."""
        self.blocks, count = blocks.count, len(kinds) * blocks.count
        first = np.zeros(kinds[-1] + 1, np.int32)
        first[kinds] = np.arange(0, count, blocks.count)
        grouped = (group(look_up(first, keys[chunk]) + blocks.of_row[chunk], count) for chunk in chunks)
        narrow: type[np.integer] = np.uint16 if chunks[0].stop <= 2**16 else np.uint32
        self.groups = [(order.astype(narrow), starts) for order, starts in grouped]
        """For each chunk, its rows in the order of their cells, and where each cell starts."""


class Sums:
    """Cross-products of named residuals, kept apart by cell."""

    def __init__(self, spans: Mapping[str, range], cells: Cells, inflation: float, *, pooled: bool) -> None:
        """Empty, until each chunk is added. The cells' parts are strata, unless they are to be `pooled`."""
        self._spans, self._cells, self._inflation, self._pooled = spans, cells, inflation, pooled
        width = max(span.stop for span in spans.values())
        self._gram = np.zeros((cells.parts.shape[1], cells.blocks, width, width))

    def add(self, chunk: int, left: Floats) -> None:
        """The first of `left` is a constant."""
        cells = self._gram.reshape(-1, *self._gram.shape[2:])
        add_cell_products(left[: cells.shape[1]], *self._cells.groups[chunk], cells)

    def spread(self, name: str) -> float:
        """A residual's squares in all the rows, for each of its dimensions. They count as at least 1."""
        span = self._spans[name]
        return max(float(self._gram[..., span, span].sum()), 1.0) / len(span)

    def covariance(
        self, response: str, predictor: str, after: Sequence[str] = (), where: Sequence[str] = ()
    ) -> Covariance:
        """In the rows with all the marks `where`, once each part has allowed for the residuals `after`."""
        left, width = self._left([predictor, response], after, where), len(self._spans[predictor])
        left = left.sum(axis=0, keepdims=True) if self._pooled and len(left) > 1 else left
        return Covariance(left[..., width:], left[..., :width], self._inflation)

    def squares(self, name: str, after: Sequence[str] = (), where: Sequence[str] = ()) -> float:
        """How much a residual varies, in the same sense."""
        return float(np.einsum("sbii->", self._left([name], after, where)))

    def rows(self, *where: str) -> float:
        return float((self._within(where) @ self._gram[..., 0, 0]).sum())

    def _left(self, names: Sequence[str], after: Sequence[str], where: Sequence[str]) -> Floats:
        held = [0, *(i for name in after for i in self._spans.get(name, ()))]
        own = [i for name in names for i in self._spans[name]]
        return partial_products(
            self._gram, self._within(where), np.array(held), np.array(own), len(self._spans[names[0]])
        )

    def _within(self, where: Sequence[str]) -> Mask:
        """[part, kind of cell]."""
        return np.asarray(
            reduce(np.logical_and, map(self._cells.marks.__getitem__, where), self._cells.parts)
        )


def power(squares: Floats, exponent: float) -> Floats:
    """A power of symmetric matrices, without the directions in which they hold only rounding."""
    values, vectors = eigen(squares)
    powers = np.maximum(values, NEGLIGIBLE) ** exponent * (values > NEGLIGIBLE)
    return np.asarray(vectors * powers[..., None, :] @ vectors.swapaxes(-2, -1))
