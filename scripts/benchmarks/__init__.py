"""Timings, and the model of a GPU."""
