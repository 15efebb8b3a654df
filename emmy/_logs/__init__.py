"""From files and tables to a Log. Knows no statistics."""
