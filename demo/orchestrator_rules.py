"""An orchestrator with four rules, each of which acts on one of emmy's measurements."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse.csgraph import connected_components

import emmy
from demo.orchestrator_team import KINDS, Team

RULES = ("harmonic", "homeostatic", "market", "flow")
IN_HAND = 3  # an agent is still loaded by those of the last few tasks that it led


@dataclass(frozen=True)
class Orchestrator:
    """It measures its team once, however many sets of rules it then runs."""

    team: Team
    rounds: int = 5
    alpha: float = 0.05
    _shifts: dict[tuple[int, int], dict[str, Any]] = field(default_factory=dict)

    @cached_property
    def _intake(self) -> dict[str, Any]:
        probes = (pl.DataFrame(self.team.probe(a, 0) | {"agent": a}) for a in range(self.team.size))
        return emmy.preferences(pl.concat(probes), alpha=self.alpha, rng=self.team.seed).to_dict()

    @cached_property
    def groups(self) -> Any:
        """Harmonic: agents share a group if a chain of resonances over their floors joins them.

        A wrong grouping costs little, so the floors are not raised for the number of pairs.
        """
        links = np.zeros((self.team.size,) * 2, bool)
        for entry in self._intake["resonance"]:
            links[tuple(map(int, entry["agents"]))] = entry["p_value"] <= self.alpha
        return connected_components(links, directed=False)[1]

    @cached_property
    def _utilities(self) -> dict[tuple[int, int], float]:
        return {(int(e["agent"]), int(e["item"])): e["pagerank"] for e in self._intake["utilities"]}

    @cached_property
    def _entropies(self) -> dict[tuple[int, int], float]:
        return {link: emmy.entropy(self.team.ping(*link)) for link in permutations(range(self.team.size), 2)}

    def shift(self, agent: int, round_: int) -> dict[str, Any]:
        """Since round 0. `alpha` is shared among all the agents' checks, so it holds for the whole run."""
        if (agent, round_) not in self._shifts:
            probes = pl.concat(
                pl.DataFrame(self.team.probe(agent, r) | {"condition": r}) for r in (0, round_)
            )
            level = self.alpha / (self.team.size * (self.rounds - 1))
            found = emmy.preferences(probes, baseline=0, alpha=level, rng=self.team.seed)
            self._shifts[agent, round_] = found.to_dict()["shift"][0]
        return self._shifts[agent, round_]

    def halted(self, round_: int) -> set[int]:
        """Homeostatic: those whose utilities have passed their floor at any check so far."""
        checks = range(1, round_ + 1)
        agents = range(self.team.size)
        return {a for a in agents if any(self.shift(a, check)["verdict"] == "detected" for check in checks)}

    def _bid(self, agent: int, kind: int, load: int) -> float:
        """Market: what one more task adds to utility × log(1 + load)."""
        return self._utilities[agent, kind] * math.log((load + 2) / (load + 1))

    def _route(
        self, rules: Collection[str], active: list[int], kind: int, recent: list[int], luck: Any
    ) -> Any:
        """The lead, its helper and the checker, who may be the lead again."""
        lead = active[int(luck[0] * len(active))]
        if "market" in rules:
            lead = max(active, key=lambda agent: self._bid(agent, kind, recent.count(agent)))
        if "harmonic" in rules:
            kin = [agent for agent in active if self.groups[agent] == self.groups[lead]]
            active = kin if len(kin) > 1 else active
        paths = [[lead, b, c] for b, c in permutations(active, 2) if b != lead] or [[lead]]
        if "flow" in rules and len(active) > 1:
            return min(paths, key=lambda path: self._entropies[*path[:2]] + self._entropies[*path[1:]])
        return paths[int(luck[1] * len(paths))]

    def run(self, rules: Collection[str] = RULES, *, tasks: int = 200) -> emmy.Log:
        """A transition log of so many tasks in each round. All rules meet the same tasks and luck."""
        if unknown := set(rules) - set(RULES):
            raise emmy.InputError(f"rules: there is no {min(unknown)!r}. Choose from {', '.join(RULES)}.")
        rng, rows, leads = np.random.default_rng(self.team.seed), [], []
        for round_ in range(self.rounds):
            halted = self.halted(round_) if "homeostatic" in rules else ()
            if not (active := [agent for agent in range(self.team.size) if agent not in halted]):
                break
            for task in range(round_ * tasks, (round_ + 1) * tasks):
                kind, luck = int(rng.integers(KINDS)), rng.random(3)
                path = self._route(rules, active, kind, leads[-IN_HAND:], luck)
                leads.append(path[0])
                success = bool(luck[2] < self.team.success(path, kind, round_))
                rows += transitions(task, path, success)
        return emmy.read(pl.DataFrame(rows))


def transitions(task: int, path: list[int], success: bool) -> list[dict[str, Any]]:
    """Each step takes a second and 100 tokens, so the rules differ only in how many tasks succeed."""
    return [
        {"run_id": task, "seq": seq, "node": f"agent {agent}", "keys_written": [key], "tokens": 100}
        | {
            "elapsed_s": seq + 1.0,
            "ts": 10.0 * task + seq,
            "task": task,
            "success": success and seq == len(path) - 1,
        }
        for seq, (agent, key) in enumerate(zip(path, ("plan", "draft", "verdict"), strict=False))
    ]
