"""Plumbing that knows nothing of curiosity."""
