"""The networks that act, and the distributions that they give."""
