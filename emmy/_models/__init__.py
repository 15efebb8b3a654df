"""Language-model back ends."""
