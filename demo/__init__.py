"""emmy on agents that learn. Run `python -m demo.rescaling`."""
