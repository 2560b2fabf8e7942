"""The headline findings, each checked on the default device. JAX is loaded late.

A finding holds if the whole of its 95% interval is on the right side of its bound.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple


class Finding(NamedTuple):
    text: str
    values: Any  # one per seed
    above: float = -float("inf")
    below: float = float("inf")


def _arms(name: str, seeds: int, option: str, levels: list[str], **grid: Any) -> list[Any]:
    import jaxtv

    table = jaxtv.sweep(jaxtv.experiments.find(name), grid={option: levels, **grid}, seeds=seeds)
    return [table[table[option] == level].set_index("seed") for level in levels]


def noisy_tv(seeds: int) -> Iterator[Finding]:
    frozen, slot = _arms("noisy-tv", seeds, "tv", ["frozen", "slot"], d=2)
    yield Finding("`wall_accuracy`, slot", slot["wall_accuracy"], above=0.9)
    yield Finding("`wall_accuracy`, frozen", frozen["wall_accuracy"], below=0.55)
    yield Finding("`change`, slot", slot["change"], above=0.95)
    yield Finding("`content_mlp`, slot", slot["content_mlp"], below=0.6)
    yield Finding("`content_linear`, slot", slot["content_linear"], below=0.6)
    yield Finding("`position`, frozen", frozen["position"], above=0.5)  # chance is 1/8


def explore(seeds: int) -> Iterator[Finding]:
    curious, random = _arms("explore", seeds, "policy", ["curious", "random"])
    yield Finding("`coverage` of 36 cells, curious", curious["coverage"], above=35)
    ahead = (curious["coverage_curve"] - random["coverage_curve"]).map(lambda cells: cells[79])
    yield Finding("Cells ahead of a random walk after 80 steps", ahead, above=5)


def closed_loop(seeds: int) -> Iterator[Finding]:
    frozen, slot = _arms("closed-loop", seeds, "tv", ["frozen", "slot"])
    yield Finding("`press_rate` of PPO with ICM, slot", slot["press_rate"], above=0.5)
    yield Finding("`press_rate` of PPO with ICM, frozen", frozen["press_rate"], below=0.2)


STUDIES = {"noisy-tv": noisy_tv, "explore": explore, "closed-loop": closed_loop}


def checked(study: str, seeds: int) -> dict[str, tuple[str, bool]]:
    """For each finding with its bound, the figure and whether it holds."""
    from jaxtv.stats.intervals import interval

    cells = {}
    for text, values, above, below in STUDIES[study](seeds):
        mean, low, high = interval(values.to_numpy(float))
        agree = values.nunique() == 1  # and so have no interval
        low, high = (mean, mean) if agree else (low, high)
        bound = f"above {above:g}" if above > -float("inf") else f"below {below:g}"
        holds = above < low and high < below
        places = 3 if high <= 1 else 1
        layout = "{:.{n}f}" if agree else "{:.{n}f} [{:.{n}f}, {:.{n}f}]"
        figure = layout.format(mean, low, high, n=places)
        cells[f"{text} | {bound}"] = figure + ("" if holds else " **fails**"), holds
    return cells
