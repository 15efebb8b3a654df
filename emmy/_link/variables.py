"""What an agent did, as vectors. Past this file, the test does not ask whether it was a label or a number."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from emmy._base.types import Floats, Ints, Mask
from emmy._estimators.columns import Codes, join
from emmy._estimators.scores import binned, normal_scores, quantiles
from emmy._estimators.timeline import Timeline
from emmy._kernels.counting import fetch, look_up, tally
from emmy._kernels.regression import whiten

MOST_LABELS = 32
"""The regression's cost grows as the square of the labels, so any rarer ones are pooled as one."""
POOLED = -2
"""In `Features.labels`, the place of that pool."""


class Features(NamedTuple):
    """A row's vector is table[:, column[row]]. The table's last place, -1, is for missing, and holds 0."""

    table: Floats
    column: Ints
    variance: float
    """Of one row's vector, summed over its dimensions."""
    labels: Ints | None = None
    """The label at each corner of the simplex that the vectors lie in; None for numbers."""


@dataclass(frozen=True, eq=False)
class Variable:
    codes: Codes
    """Each row's label, or the bin of its number."""
    scores: Floats | None = None
    """For numbers, [dimension, row]; 0 where missing."""
    shares: Floats | None = None
    """For a blend of labels, such as a tied vote, [label, row]. Codes beyond its labels are blends."""
    counts: Ints | None = None
    """How common each label is among all the agents, so that all pool the same ones."""
    _features: dict[int, Features] = field(default_factory=dict, init=False)
    _ranks: dict[int, Codes] = field(default_factory=dict, init=False)

    @classmethod
    def of_numbers(cls, values: Floats, common: Floats | None = None, columns: int = 1) -> "Variable":
        """Normal scores of [row, dimension], stretched to the spread that they have on a `common` scale."""
        scores = np.array([normal_scores(dimension) for dimension in values.T])
        known = ~np.isnan(scores[0])
        if common is not None and known.any():
            own = scores[:, known].std(axis=1)
            scores *= (common[known].std(axis=0) / np.where(own > 0, own, 1))[:, None]
        codes = join([binned(row, columns * len(scores)) for row in scores[:2]], len(values))
        return cls(codes, np.nan_to_num(scores).astype(np.float32))

    def __len__(self) -> int:
        return len(self.codes.values)

    @property
    def is_dense(self) -> bool:
        """Whether each row has a vector of its own."""
        return self.scores is not None or self.shares is not None

    @cached_property
    def _counts(self) -> Ints:
        return tally(*self.codes)[:-1]

    def at(self, rows: Ints) -> Codes:
        """The codes of these rows, with -1 for a row of -1."""
        return Codes(fetch(self.codes.values, rows), self.codes.levels)

    def take(self, rows: Ints | slice) -> "Variable":
        """These rows. A row of -1 is a missing one."""
        if isinstance(rows, slice):
            return self

        def taken(array: Floats | None) -> Floats | None:
            return None if array is None else array[:, rows] * (rows >= 0)

        return replace(self, codes=self.at(rows), scores=taken(self.scores), shares=taken(self.shares))

    def features(self, most: int = MOST_LABELS) -> Features:
        """Centred vectors. Labels are corners of a simplex: one-hot columns, less the redundant one."""
        if most not in self._features:
            self._features[most] = (
                self._label_features(most) if self.scores is None else self._dense(self.scores)
            )
        return self._features[most]

    def _dense(self, vectors: Floats, labels: Ints | None = None) -> Features:
        """`vectors` are 0 where missing."""
        known = self.codes.values >= 0
        rows, table = (
            max(int(np.count_nonzero(known)), 1),
            np.zeros((len(vectors), len(self) + 1), np.float32),
        )
        np.subtract(vectors, vectors.sum(axis=1, keepdims=True) / rows, out=table[:, :-1])
        table[:, np.flatnonzero(~known)] = 0
        variance = float(np.square(table).sum()) / rows
        return Features(table, np.arange(len(self), dtype=np.int32), variance, labels)

    def _label_features(self, most: int) -> Features:
        own = self._counts if self.shares is None else self.shares.sum(axis=1)
        used = np.flatnonzero(own)
        used = used[np.argsort(-(own if self.counts is None else self.counts)[used], kind="stable")]
        corner = np.full(len(own) + 1, -1, np.int8)
        corner[used] = np.minimum(np.arange(len(used)), most - 1)
        labels = used if len(used) <= most else np.append(used[: most - 1], POOLED)
        corners = simplex(len(labels))
        if self.shares is not None:
            mixing = np.zeros((len(corners), len(own)))
            mixing[:, used] = corners[:, corner[used]]
            return self._dense(mixing.astype(np.float32) @ self.shares, labels)
        table = np.zeros((len(corners), len(labels) + 1), np.float32)
        shares = np.bincount(corner[used], own[used], len(labels)) / max(own.sum(), 1)
        table[:, :-1] = corners - (corners @ shares)[:, None]
        return Features(table, look_up(corner, self.codes.values), 1 - float(shares @ shares), labels)

    def ranks(self, most: int = MOST_LABELS) -> Codes:
        """The codes as int8, the commonest first, with the rarest pooled so that there are at most `most`."""
        if most not in self._ranks:
            own = self._counts
            place = np.append(np.minimum(np.argsort(np.argsort(-own, kind="stable")), most - 1), -1)
            codes = look_up(place.astype(np.int8), self.codes.values)
            self._ranks[most] = Codes(codes, min(int(np.count_nonzero(own)), most))
        return self._ranks[most]

    def bends(self) -> "Variable | None":
        """For numbers, hinges at the bins' lower edges: with them, a regression can follow any curve."""
        if self.scores is None:
            return None
        hinges = np.maximum(self.scores - self._knots[:, :, None], 0).reshape(-1, len(self))
        hinges *= self.codes.values >= 0
        return Variable(self.codes, hinges)

    @cached_property
    def _knots(self) -> Floats:
        """[knot, dimension]."""
        assert self.scores is not None
        known, levels = self.scores[:, self.codes.values >= 0], self.codes.levels
        shares = np.arange(1, levels) / levels if len(known) == 1 else np.array([0.5])
        return quantiles(known, shares).T.astype(np.float32) if known.size else np.zeros((1, 1), np.float32)

    @cached_property
    def curves(self) -> "Variable | None":
        """For one number: itself, and then what hinges at its quartiles add. All have a variance of 1."""
        known = self.codes.values >= 0
        if self.scores is None or len(self.scores) > 1 or self.codes.levels < 2:
            return None
        own = self.scores[0, known].astype(float)
        terms = np.vstack([own, np.maximum(own - quantiles(own, np.array([0.25, 0.5, 0.75]))[:, None], 0)])
        terms -= terms.mean(axis=1, keepdims=True)
        terms[0] /= terms[0].std()
        terms[1:] -= np.outer(terms[1:] @ terms[0], terms[0]) / len(own)
        basis = whiten(terms[1:] @ terms[1:].T) * np.sqrt(len(own))
        scores = np.zeros((1 + len(basis), len(self)), np.float32)
        scores[:, known] = np.vstack([terms[0], basis @ terms[1:]])
        return Variable(self.codes, scores) if len(basis) else None


@dataclass(frozen=True, eq=False)
class Step:
    """For each of the target's rows, one row of a variable; -1 where there is none."""

    variable: Variable
    start: Ints
    earlier: tuple[Timeline, int] | None = None
    """The variable's timeline, and how many steps before `start` the row lies."""

    @cached_property
    def at(self) -> Ints:
        return self.earlier[0].back(self.start, self.earlier[1]) if self.earlier else self.start

    def read(self, values: Ints) -> Ints:
        """From a value for each of the variable's rows."""
        if self.earlier and self.start is self.earlier[0].rows:
            return self.earlier[0].past(values, self.earlier[1])
        return fetch(values, self.at)

    @property
    def codes(self) -> Codes:
        return Codes(self.read(self.variable.codes.values), self.variable.codes.levels)

    @property
    def known(self) -> Mask:
        return self.codes.values >= 0


@lru_cache(maxsize=MOST_LABELS + 1)
def simplex(corners: int) -> Floats:
    """[dimension, corner]: Helmert's contrasts, in which distances are those between one-hot vectors."""
    k, corner = np.arange(1, max(corners, 2))[:, None], np.arange(corners)
    return np.asarray(((corner < k) - k * (corner == k)) / np.sqrt(k * (k + 1)))
