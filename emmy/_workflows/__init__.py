"""From a Log to a result."""
