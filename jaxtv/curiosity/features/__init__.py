"""The spaces in which a bonus measures novelty, and the models that train them."""
