"""The networks and their trainer: the only package that imports torch."""
