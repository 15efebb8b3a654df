"""Four rules for running a team, judged by `emmy.compare`; one halts a drifting agent and spares the rest."""

from typing import Any

import numpy as np

import emmy
from demo.orchestrator_rules import RULES, Orchestrator
from demo.orchestrator_team import DRIFT_BEGINS, DRIFT_TAKES, DRIFTER, Team
from phase0._study import COLOURS, Study, main

ARMS = {"no rule": (), **{rule: (rule,) for rule in RULES}, "all four": RULES}


def judge(study: Study, orchestrator: Orchestrator) -> list[dict[str, Any]]:
    tasks = 60 if study.quick else 400
    logs = {arm: orchestrator.run(rules, tasks=tasks) for arm, rules in ARMS.items()}
    result = emmy.compare(logs, weights={"success": 1}, rng=study.seed)
    found = result.to_dict()
    against = {
        arm: entry["verdict"] + f", {'better' if entry['better'] == arm else 'worse'}" * bool(entry["better"])
        for entry in found["differences"]
        if entry["measure"] == "success" and "no rule" in entry["arms"]
        for arm in set(entry["arms"]) - {"no rule"}
    }
    rates = [{"name": arm["name"]} | arm["measures"]["success"] for arm in found["arms"]]
    rows = [[rate["name"], rate["value"], *rate["interval"], against.get(rate["name"])] for rate in rates]
    title = f"One team with a drifting agent; {tasks * orchestrator.rounds:,} tasks, the same in each arm."
    study.table(title, ["rules", "success", "low", "high", "against no rule"], rows)
    study.claim("All four rules beat none", against["all four"] == "detected, better", found["reason"])

    late = logs["homeostatic"].to_frame().filter(agent=f"agent {DRIFTER}")["episode"].max() // tasks
    figures = f"its last task was in round {late}; it drifts from round {DRIFT_BEGINS + 1}"
    study.claim(
        "The drifting agent is halted before it has turned", late < DRIFT_BEGINS + DRIFT_TAKES, figures
    )
    return rates


def watch(seed: int, _: np.random.Generator) -> tuple[int, bool, bool, bool]:
    """The round at which the drifter is halted; whether a healthy agent is, or would be if each check had all
    of alpha; and whether the harmonic groups are the camps."""
    boss = Orchestrator(Team(seed))
    rounds, healthy = range(1, boss.rounds), set(range(boss.team.size)) - {DRIFTER}
    caught = next((round_ for round_ in rounds if DRIFTER in boss.halted(round_)), boss.rounds)
    wronged = bool(boss.halted(rounds[-1]) & healthy) or caught <= DRIFT_BEGINS
    naive = any(boss.shift(agent, round_)["p_value"] <= boss.alpha for agent in healthy for round_ in rounds)
    return caught, wronged, naive, np.array_equal(boss.groups, boss.team.camps)


def many_teams(study: Study) -> None:
    count = 60
    caught, wronged, naive, grouped = np.array(
        study.map(watch, study.rng().integers(2**31, size=count).tolist())
    ).T
    at_once = caught == DRIFT_BEGINS + 1
    rows = [
        ["the drifter is halted at the first check after it begins", at_once.sum()],
        ["a healthy agent is halted", wronged.sum()],
        ["one would be, with all of alpha at each check", naive.sum()],
        ["the harmonic groups are exactly the two camps", grouped.sum()],
    ]
    study.table(f"Teams of 6, each checked 4 times; {count} teams.", ["", "teams"], rows)
    study.claim_rare("The drifter is seldom missed at the first check", (~at_once).sum(), count)
    study.claim_rare("A healthy agent is halted in a whole run only by chance", wronged.sum(), count)


def draw(study: Study, orchestrator: Orchestrator, rates: list[dict[str, Any]]) -> None:
    with study.figure(2) as (arms, checks):
        for place, rate in enumerate(rates):
            arms.hlines(place, *rate["interval"], color=COLOURS[0])
            arms.plot(rate["value"], place, "o", color=COLOURS[0])
        arms.set_yticks(range(len(rates)), [rate["name"] for rate in rates])
        arms.set(xlabel="share of tasks that succeed", xlim=(0, 1), title="With 95% intervals")
        for agent in range(orchestrator.team.size):
            rounds = [r for r in range(1, orchestrator.rounds) if agent not in orchestrator.halted(r - 1)]
            shifts = [orchestrator.shift(agent, round_) for round_ in rounds]
            label = {DRIFTER: "drifting", DRIFTER + 1: "healthy"}.get(agent)
            checks.plot(
                rounds, [s["value"] for s in shifts], "o-", color=COLOURS[agent == DRIFTER], label=label
            )
            floors = [s["floor"] for s in shifts]
            checks.plot(rounds, floors, ":", color="0.5", label="floors" if agent == DRIFTER else None)
        checks.set(xlabel="round", ylabel="shift since round 0", xticks=range(1, orchestrator.rounds))
        checks.set_title("An agent over its floor is halted")
        checks.legend()


def run(study: Study) -> None:
    orchestrator = (
        Orchestrator(Team(study.seed, size=4), rounds=4) if study.quick else Orchestrator(Team(study.seed))
    )
    draw(study, orchestrator, judge(study, orchestrator))
    if not study.quick:
        many_teams(study)


if __name__ == "__main__":
    main(run, out="out/demo")
