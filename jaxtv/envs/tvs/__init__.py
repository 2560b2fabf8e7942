"""Noisy TVs, and the wrapper that joins one to a world."""
