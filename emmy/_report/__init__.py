"""A result to a terminal, a plot or a page."""
