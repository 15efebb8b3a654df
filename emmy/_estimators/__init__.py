"""From columns to codes, and from codes to numbers."""
