"""Run every study, and exit with status 1 if any claim fails."""

import pkgutil
from importlib import import_module

import phase0
from phase0._study import main

if __name__ == "__main__":
    names = [module.name for module in pkgutil.iter_modules(phase0.__path__)]
    main(*(import_module(f"phase0.{name}").run for name in names if not name.startswith("_")))
