"""Contract checks, for jaxtv's own parts and for yours. Each raises `AssertionError`."""

from jaxtv.testing.bonuses import check_bonus
from jaxtv.testing.tvs import check_tv
from jaxtv.testing.worlds import check_world

__all__ = ["check_bonus", "check_tv", "check_world"]
