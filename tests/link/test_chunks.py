"""A long log is fitted a chunk at a time. That changes its memory, and nothing else."""

import tracemalloc

import numpy as np
import pytest

import emmy
from emmy._kernels.tiers import compiling
from emmy._link import design
from emmy._link.evidence import joint_p_value, measure
from emmy._link.link import link_of
from emmy.phantoms import Chat, Crowd, Gauntlet, PartTime, Team


def figures(readings):
    return [
        figure
        for one in readings
        for figure in (np.log(one.p_value), *one.coupling.interval, *(rival.value for rival in one.rivals))
    ]


def of_pair(metric, phantom):
    return lambda: [getattr(emmy, metric)(**phantom.sample(3_000, rng=0), rng=0)]


def of_team(phantom, rows, reading, **options):
    def readings():
        found = emmy.audit(emmy.read(phantom.sample(rows, rng=0), **reading), controls=False, **options)
        return [*found.influence, *found.conformity]

    return readings


CASES = {
    "influence": of_pair("influence", Gauntlet(["rhythm", "episode", "sticky"], coupling=0.2)),
    "coordination": of_pair("coordination", Gauntlet(["clock"], coupling=0.2, metric="coordination")),
    "in a part": of_pair("influence", PartTime()),
    "team": of_team(Team(rounds=4), 2_000, {}),
    "turns": of_team(Chat(coupling=0.3), 1_500, {"action": "message", "vectors": True}),
    "control arm": of_team(
        Crowd(agents=3), 1_000, {"numeric": ["action"]}, control_arm={"condition": "solo"}
    ),
}


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_chunks_give_the_reading_that_the_whole_gives(case, compiled, monkeypatch):
    monkeypatch.setattr("emmy._commands.audit.analysis._WORTH_COMPILING", 0 if compiled else 10**9)
    with compiling(compiled):
        whole = CASES[case]()
        monkeypatch.setattr(design, "_HELD_ROWS", 0)
        monkeypatch.setattr(design, "_CHUNK_CELLS", 1_000)
        chunked = CASES[case]()
    assert [one.verdict for one in chunked] == [one.verdict for one in whole]
    assert figures(chunked) == pytest.approx(figures(whole), rel=1e-3, abs=1e-5)  # float32, in another order


def test_memory_does_not_follow_rows_times_actions():
    rows, actions = 300_000, 12
    source, target = np.random.default_rng(0).integers(actions, size=(2, rows))
    emmy.influence(source, target)  # compiles
    tracemalloc.start()
    emmy.influence(source, target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows * 4 * (actions - 1) * 4  # what the four residuals alone would take as float32


@pytest.mark.parametrize("coupling", [0, 0.1, 0.3])
def test_a_planted_links_short_route_gives_the_full_tests_p_value(coupling):
    sample = Gauntlet(["episode", "sticky"], coupling=coupling).sample(2_000, rng=0)
    link = link_of({name: sample[name] for name in ("source", "target")}, None, sample["episode"], 1, 1)
    assert joint_p_value(link) == pytest.approx(measure(link, 0.05, np.random.default_rng(0)).p_value)
