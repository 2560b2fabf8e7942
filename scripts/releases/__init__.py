"""Recording what a release offers, so that the tests can hold later ones to it."""
