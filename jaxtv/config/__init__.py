"""Declaring, reading and resolving options and parts."""
