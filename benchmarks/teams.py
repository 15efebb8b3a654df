"""Real models' true channels, and what listing them costs.

Run as `python -m benchmarks.teams`. It needs the `llm` extra, and downloads both SmolLM2 models.
"""

import time
from dataclasses import replace

from emmy.testbeds import Dilemma, Relay, Signalling

MODELS = ("HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct")


def listed(model):
    """Each wording of each team, and its default wording with the options reversed."""
    Signalling(model=model, actions=2).run(1)  # loads the weights, which is not timed
    started, teams = time.process_time(), []
    for kind in (Signalling, Dilemma, Relay):
        for knobs in (*({"wording": wording} for wording in kind._WORDINGS), {"order": "reversed"}):
            teams.append(team := kind(model=model, **knobs))
            truth = team.truth
            line = (
                f"{kind.__name__} {knobs}: κ {truth.coupling:.2f}, {truth.direction}, held {truth.held:.2f}"
            )
            if kind is Relay:
                negated = replace(team, seeding="negated").truth
                line += f", contagion {truth.contagion:.2f}, negated {negated.contagion:.2f}"
            print(line)
    prompts = sum(len(team._questions()) for team in teams)
    print(f"{model}: {(time.process_time() - started) / prompts:.2f} CPU-seconds a prompt\n")


def run():
    for model in MODELS:
        listed(model)


if __name__ == "__main__":
    run()
