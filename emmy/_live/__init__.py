"""For use inside a running team. Nothing here imports a heavy library."""
