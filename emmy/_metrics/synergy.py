"""Do the sources together tell more about the target than the best of them alone?"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from emmy._base.checks import generator, level
from emmy._base.errors import InputError
from emmy._base.types import Column, Given, Seed
from emmy._estimators.columns import Codes, encode, join, split_columns
from emmy._estimators.timeline import Pair, line_up, reorder
from emmy._inference.link import measure
from emmy._inference.reading import Reading, Rival
from emmy._inference.verdict import judge

_MOST_SOURCES = 16


def synergy(
    sources: Given,
    target: Column,
    *,
    given: Given = None,
    episode: Column | None = None,
    alpha: float = 0.05,
    rng: Seed = None,
) -> Reading:
    """I(all the sources; target) − the largest I(one source; target), in bits, each given `given`.

    By the chain rule, that is the least that the other sources add to any one of them. So it is
    detected only if, whichever source is known, the rest still pass the test of `coordination`.

    >>> import numpy as np
    >>> a, b = np.random.default_rng(0).integers(2, size=(2, 400))
    >>> round(synergy([a, b], a ^ b, rng=0).value, 1)
    1.0
    """
    alpha, draw = level(alpha), generator(rng)
    columns = list(sources.values()) if isinstance(sources, Mapping) else split_columns(sources)
    if columns is None or not 2 <= len(columns) <= _MOST_SOURCES:
        raise InputError(
            f"sources: holds {1 if columns is None else len(columns):,} column(s). Pass from 2 to "
            f"{_MOST_SOURCES}: a list of columns, or a table with one row per sample."
        )
    codes = {"target": encode(target, "target")}
    codes |= {f"sources[{i}]": encode(column, f"sources[{i}]") for i, column in enumerate(columns)}
    order, context, timeline = line_up({name: len(c.values) for name, c in codes.items()}, given, episode)
    effect, *parts = (reorder(c, order) for c in codes.values())

    def joined(some: list[Codes]) -> Codes:
        return join(some, len(timeline))

    found = [
        measure(
            Pair(
                joined(parts[:i] + parts[i + 1 :]),
                effect,
                joined([one, context] if context else [one]),
                timeline,
            ),
            alpha,
            draw,
        )
        for i, one in enumerate(parts)
    ]
    least = min(found, key=lambda evidence: np.inf if evidence.value is None else evidence.value)
    weakest = max(found, key=lambda evidence: evidence.p_value)
    reading = judge(weakest)
    if (
        least.value == 0
        and least.obstacle
        and min(least.labels) > 1
        and any(judge(e).verdict == "detected" for e in found)
    ):
        reading = replace(reading, verdict="not detected", reason="One source alone fixes the target.")
    lows = [evidence.interval[0] for evidence in found if evidence.interval]
    interval = (min(lows), least.interval[1]) if least.interval else None
    rivals: dict[str, Rival] = {}
    for rival in sorted((rival for evidence in found for rival in evidence.rivals), key=lambda r: r.p_value):
        rivals[rival.name] = rival
    return replace(
        reading,
        metric="synergy",
        value=least.value,
        interval=interval,
        floor=least.floor,
        resolution=(interval[1] - interval[0]) / 2 if interval else None,
        rivals=tuple(rivals[name] for name in dict.fromkeys(r.name for e in found for r in e.rivals)),
        coupling=None,
        reason=reading.reason.replace("the coupling", "the other sources' coupling"),
    )
