"""Estimates and intervals, for any table."""
