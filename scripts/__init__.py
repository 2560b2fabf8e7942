"""Tools for working on jaxtv. Run one from the repository's root, with `python -m`."""
