"""Simulated teams that write a `Log`.

Unlike a phantom's, their behaviour has no closed form. A team of local language models still states its
`truth`, from the model's own probabilities.
"""

from emmy.testbeds._cache_spiral import CacheSpiral
from emmy.testbeds._dilemma import Dilemma
from emmy.testbeds._naming_game import NamingGame
from emmy.testbeds._pettingzoo import record_pettingzoo
from emmy.testbeds._pipeline import Pipeline
from emmy.testbeds._q_learners import QLearners
from emmy.testbeds._relay import Relay
from emmy.testbeds._signalling import Signalling

__all__ = [
    "CacheSpiral",
    "Dilemma",
    "NamingGame",
    "Pipeline",
    "QLearners",
    "Relay",
    "Signalling",
    "record_pettingzoo",
]
