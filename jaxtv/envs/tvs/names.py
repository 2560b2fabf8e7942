"""The built-in TVs, by name. An `Arm` names a `RandomScreen`."""

from typing import Any

from jaxtv.config.choices import Arm
from jaxtv.envs.tvs.channels import Channels
from jaxtv.envs.tvs.echo import Echo
from jaxtv.envs.tvs.grain import Grain
from jaxtv.envs.tvs.haunt import Haunt
from jaxtv.envs.tvs.patch import Patch
from jaxtv.envs.tvs.random_screen import RandomScreen
from jaxtv.envs.tvs.replace import Replace
from jaxtv.envs.tvs.sticky import Sticky
from jaxtv.envs.tvs.tv import TV
from jaxtv.errors import OptionError

TVS: dict[str, type[TV]] = {  # those that are no arm
    "channels": Channels,
    "patch": Patch,
    "replace": Replace,
    "sticky": Sticky,
    "haunt": Haunt,
    "grain": Grain,
    "echo": Echo,
}


def named_tv(name: Any) -> TV:
    """With its defaults. An arm may also be a code, or traced."""
    if isinstance(name, str) and name.strip().lower() in TVS:
        return TVS[name.strip().lower()]()
    try:
        return RandomScreen(name)
    except OptionError:
        raise OptionError(
            "tv", name, f"choose from {', '.join([*Arm.__members__, *TVS])}"
        ) from None
