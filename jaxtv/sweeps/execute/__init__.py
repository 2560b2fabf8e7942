"""Running programs, on this machine or on others."""
