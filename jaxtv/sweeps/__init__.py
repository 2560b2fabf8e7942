"""Grids, batching, workers and storage, for any pure JAX function."""
