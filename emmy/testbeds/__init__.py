"""Simulated teams that write a `Log`.

Unlike a phantom, a testbed states no true values: its agents learn, and what they do has to be measured.
"""

from emmy.testbeds._q_learners import QLearners

__all__ = ["QLearners"]
