"""Studies that run emmy on phantoms and check what it claims. `python -m phase0` runs them all."""
