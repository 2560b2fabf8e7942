"""From a function to programs."""
