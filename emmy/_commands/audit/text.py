"""On text, "not detected" says what was looked at, and needs a planted link to have shown."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from emmy._commands.audit.controls import planted_on
from emmy._commands.audit.entries import LinkReading
from emmy._commands.audit.findings import Settings, Tested
from emmy._commands.audit.wording import looked_at
from emmy._link.evidence import measure
from emmy._link.verdict import shortfall
from emmy._stats.verdict import STRONG


def confirmed(
    tests: Sequence[Tested], entries: Sequence[LinkReading], coding: Mapping[str, Any], settings: Settings
) -> list[LinkReading]:
    """A "not detected" stands only if the link is found once the target is made to copy that very source.

    The pairs that a large team's screen cleared are too many for that, so the weakest stands for them all.
    """
    cleared = [at for at, entry in enumerate(entries) if entry.verdict == "not detected"]
    screened = [at for at in cleared if tests[at].screened]
    weakest = max(screened, key=lambda at: shortfall(tests[at].evidence, 1), default=0)
    proxy = {at: weakest if tests[at].screened else at for at in cleared}
    count = sum(not test.evidence.plain.obstacle for test in tests)

    def found(at: int) -> bool:
        test = tests[at]
        assert test.ask
        rng = settings.rng("text", test.keys)
        evidence = measure(planted_on(test.ask(()), STRONG, rng), settings.alpha, rng)
        return evidence.p_value * count * test.tries <= settings.alpha

    tried = sorted(set(proxy.values()))
    rows = max((entries[at].n for at in tried), default=0)
    shown = dict(zip(tried, settings.each(found, tried, rows, "planting"), strict=True))
    entries, what = list(entries), looked_at(coding)
    for at, entry in ((at, entries[at]) for at in cleared):
        if shown[proxy[at]]:
            reason = f"{entry.reason[:-1]}; only {what} was looked at, and a link planted in that was found."
            entries[at] = replace(entry, reason=reason)
        else:
            reason = (
                f"Nothing shows in {what}, but a link of coupling {STRONG} planted in that was missed too."
            )
            entries[at] = replace(entry, verdict="cannot tell", reason=reason)
    return entries
