"""A metric run against a phantom: calibrate, plan, invariance."""
