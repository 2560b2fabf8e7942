"""The TV of "Giving the noisy TV a button"."""

from dataclasses import KW_ONLY, dataclass

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv._util import draws
from jaxtv.config.choices import Arm, Screen
from jaxtv.config.options import is_tracer, option, plain
from jaxtv.envs.tvs import screens
from jaxtv.envs.tvs.tv import TV
from jaxtv.types import PyTree


def _may_change(tv: "RandomScreen") -> bool:
    return is_tracer(tv.arm) or tv.arm in (Arm.slot, Arm.flicker)


@dataclass(frozen=True)
class RandomScreen(TV):
    """Random bits, which are drawn at each reset, and again when the `arm` says.

    The arm may be traced, so that all four share one compiled program. The state is uint32: the
    bits, 32 to a word, or a word for each Gaussian number.
    """

    arm: Arm = option(Arm.slot, "when the screen is redrawn", traced=True)
    bits: int = option(32, "entries of the screen", minimum=1, maximum=65_535)
    redraw: float = option(
        1.0, "the chance that a trigger really redraws", minimum=0, maximum=1, applies=_may_change
    )
    _: KW_ONLY
    redraw_share: float = option(
        1.0,
        "the chance that a redraw resamples an entry",
        minimum=0,
        maximum=1,
        applies=_may_change,
    )
    screen: Screen = option(
        "bits",
        "random bits, one of eight fixed pictures, or normal noise",
        applies=lambda tv: is_tracer(tv.arm) or tv.arm != Arm.blank,
    )

    def __post_init__(self) -> None:
        if not is_tracer(self.arm) and plain(self.arm) in tuple(Arm):  # its code
            object.__setattr__(self, "arm", Arm(plain(self.arm)))
        super().__post_init__()

    def reset(self, key: Array) -> Array:
        return self._draw(key)[0]

    def keys_for(self, own: Array, whole: Array) -> PyTree:
        """A third key of the `whole` chooses the entries to resample."""
        return own, whole

    def step(self, key: PyTree, state: Array, action: Array, pressed: Array) -> Array:
        screen_key, whole_key = key
        triggered = (self.arm == Arm.flicker.value) | ((self.arm == Arm.slot.value) & pressed)
        words, lot = self._draw(screen_key)

        def in_part() -> Array:
            flags = screens.chosen(draws.fold_in(whole_key, 2), self.bits, self.redraw_share)
            return state ^ ((state ^ words) & self._screen.mask(flags))

        if not (isinstance(self.redraw_share, float) and self.redraw_share == 1):
            words = jax.lax.cond(self.redraw_share < 1, in_part, lambda: words)
        return jnp.where(triggered & (lot < self.redraw), words, state)

    def show(self, state: Array) -> Array:
        """int32, or float32 on a Gaussian screen."""
        return self._screen.entries(state)

    @property
    def _screen(self) -> screens.Bits | screens.Gaussian:
        return screens.SCREENS[self.screen](self.bits)

    def _draw(self, key: Array) -> tuple[Array, Array]:
        """A screen, and a number uniform in [0, 1) for the dose, from one call to the generator."""
        drawn = draws.bits(key, 1 + self._screen.words)
        words = self._screen.picture(drawn[1:])
        words = jnp.where(self.arm == Arm.blank.value, jnp.zeros_like(words), words)
        return words, screens.uniform(drawn[0])
