"""The names of the worlds, TVs, agents and bonuses that an experiment can be given."""
