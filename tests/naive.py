"""Slow, obvious twins of the estimators."""

import math
from collections import Counter

from scipy.special import digamma


def term(n, estimator):
    """What stands in for n log n."""
    if estimator == "grassberger":
        return n * (digamma(n) + (-1) ** n / 2 * (digamma((n + 1) / 2) - digamma(n / 2)))
    return n * math.log(n) - (estimator == "miller-madow") / 2


def mutual_information(x, y, z=None, estimator="plugin"):
    rows = [row for row in zip(x, y, [0] * len(x) if z is None else z, strict=True) if None not in row]

    def total(*places):
        counts = Counter(tuple(row[i] for i in places) for row in rows)
        return sum(term(n, estimator) for n in counts.values())

    return (total(0, 1, 2) - total(0, 2) - total(1, 2) + total(2)) / len(rows) / math.log(2)


def transfer_rows(source, target, episode, lag, history):
    rows = []
    for name in dict.fromkeys(episode):
        s, t = ([v for v, e in zip(column, episode, strict=True) if e == name] for column in (source, target))
        for i in range(max(lag, history), len(t)):
            past = tuple(t[i - history : i])
            if None not in (s[i - lag], t[i], *past):
                rows.append((s[i - lag], t[i], past))
    return rows
