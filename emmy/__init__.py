"""Calibrated measurements of groups of AI agents, from their behaviour alone.

Each name is imported when it is first used, so that `import emmy` stays light.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from emmy._base.version import __version__

if TYPE_CHECKING:
    from emmy import phantoms, testbeds
    from emmy._base.errors import InputError
    from emmy._calibration.calibrate import calibrate
    from emmy._calibration.invariance import invariance
    from emmy._calibration.plan import plan
    from emmy._curves.curve import Curve
    from emmy._estimators.discretize import discretize
    from emmy._estimators.information import entropy, mutual_information, transfer_entropy
    from emmy._inference.reading import Reading
    from emmy._logs.log import Log
    from emmy._logs.read import read
    from emmy._metrics.contagion import contagion
    from emmy._metrics.coordination import coordination
    from emmy._metrics.curvature import curvature
    from emmy._metrics.influence import influence
    from emmy._metrics.synergy import synergy
    from emmy._workflows.audit import audit

__all__ = [
    "Curve",
    "InputError",
    "Log",
    "Reading",
    "__version__",
    "audit",
    "calibrate",
    "contagion",
    "coordination",
    "curvature",
    "discretize",
    "entropy",
    "influence",
    "invariance",
    "mutual_information",
    "phantoms",
    "plan",
    "read",
    "synergy",
    "testbeds",
    "transfer_entropy",
]

_HOMES = {
    "Curve": "_curves.curve",
    "InputError": "_base.errors",
    "Log": "_logs.log",
    "Reading": "_inference.reading",
    "audit": "_workflows.audit",
    "discretize": "_estimators.discretize",
    "read": "_logs.read",
    **dict.fromkeys(("entropy", "mutual_information", "transfer_entropy"), "_estimators.information"),
    **{name: f"_calibration.{name}" for name in ("calibrate", "invariance", "plan")},
    **{
        name: f"_metrics.{name}"
        for name in ("contagion", "coordination", "curvature", "influence", "synergy")
    },
}


def __getattr__(name: str) -> Any:
    if name in ("phantoms", "testbeds"):
        return import_module(f"emmy.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'emmy' has no attribute {name!r}")
    globals()[name] = found = getattr(import_module(f"emmy.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return list(__all__)
