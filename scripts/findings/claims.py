"""Every published figure of the two pieces, beside our runs of the same measure."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

import jaxtv
from jaxtv import vsa
from jaxtv.experiments import find

NOISY_TV_SEEDS, WALK_SEEDS, PUBLISHED_WALKS = 16, 2000, 20
TABLE_COLUMNS = (
    "accuracy",
    "wall_accuracy",
    "content_linear_untrained",
    "content_linear",
    "content_mlp",
    "change",
)
TABLE = {
    (2, "frozen"): "0.9133 0.5113 0.5770 0.4952 0.5485",
    (2, "slot"): "0.9890 0.9360 0.5771 0.5092 0.5622 0.9878",
    (4, "frozen"): "0.9097 0.4907 0.6307 0.5673 0.5878",
    (4, "slot"): "0.9987 0.9928 0.6274 0.5869 0.6220 0.9990",
    (8, "frozen"): "0.9118 0.5028 0.6655 0.6274 0.5814",
    (8, "slot"): "0.9980 0.9879 0.6948 0.6504 0.6350 0.9974",
    (32, "frozen"): "0.9131 0.5101 0.9178 0.8855 0.8261",
    (32, "slot"): "0.9980 0.9879 0.9526 0.9110 0.9099 0.9980",
}
HEADLINE = {
    "frozen": {"wall_accuracy": "0.507", "content_linear": "0.502", "content_mlp": "0.538"},
    "slot": {
        "wall_accuracy": "0.960",
        "content_linear": "0.523",
        "content_mlp": "0.549",
        "change": "0.9916",
    },
}
COVERAGE = {
    "random": ("11.4", "24.8", "32.7", "44", "193"),
    "curious": ("19.0", "34.2", "35.9", "19", "48"),
}


class Claim(NamedTuple):
    text: str
    published: str  # as printed, "> 0" for a direction, or "never"
    values: Any  # ours, one per seed or per group of seeds
    published_count: int | None = 1  # of such values in the figure; None if its set-up is secret
    seeds: int | None = None  # where the values are groups


def sweep(name: str, seeds: int, **grid: Any) -> pd.DataFrame:
    return jaxtv.sweep(find(name), grid=grid, seeds=seeds).set_index("seed")


def noisy_tv() -> Iterator[Claim]:
    rows = dict(list(sweep("noisy-tv", NOISY_TV_SEEDS, probe_data="rollout").groupby(["d", "tv"])))
    frozen, slot = rows[2, "frozen"], rows[2, "slot"]
    yield Claim(
        "The button lifts `wall_accuracy`, d = 2",
        "> 0",
        slot["wall_accuracy"] - frozen["wall_accuracy"],
    )
    yield Claim(
        "`change` − `content_mlp`, slot, d = 2", "0.44", slot["change"] - slot["content_mlp"], 3
    )
    yield Claim("Epochs before the TV is found, slot, d = 2", "6", slot["discovery_epoch"] - 1)
    yield Claim(
        "The leak in `content_mlp`, slot − frozen, d = 2",
        "0.011",
        slot["content_mlp"] - frozen["content_mlp"],
        3,
    )
    for arm, figures in HEADLINE.items():
        for column, figure in figures.items():
            yield Claim(f"`{column}`, {arm}, d = 2, three seeds", figure, rows[2, arm][column], 3)
    for (d, arm), line in TABLE.items():
        for column, figure in zip(TABLE_COLUMNS, line.split(), strict=False):
            yield Claim(f"`{column}`, {arm}, d = {d}", figure, rows[d, arm][column])


def exploring() -> Iterator[Claim]:
    table, crossings = sweep("explore", WALK_SEEDS, ties=["random", "first"]), {}
    for policy, figures in COVERAGE.items():
        rows = table[(table["policy"] == policy) & (table["ties"] != "first")]
        curves = np.stack(rows["coverage_curve"])
        for steps, figure in zip((20, 80, 200), figures, strict=False):
            yield Claim(
                f"Cells after {steps} steps, {policy}",
                figure,
                curves[:, steps - 1],
                PUBLISHED_WALKS,
            )
        means = curves.reshape(-1, PUBLISHED_WALKS, curves.shape[1]).mean(axis=1)
        for percent, figure in zip((50, 90), figures[3:], strict=True):
            # A mean that never gets there counts as one step past the end.
            crossings[policy] = 1 + (100 * means < percent * 36).sum(axis=1)
            text = f"Steps until the mean of 20 walks has {percent}%, {policy}"
            yield Claim(text, figure, crossings[policy], seeds=WALK_SEEDS)
        yield Claim(f"A walk sees all 36 cells, {policy}", "never", rows["mapped"])
    yield Claim(
        "Speed-up to 90%", "4", crossings["random"] / crossings["curious"], seeds=WALK_SEEDS
    )
    stalled = table[table["ties"] == "first"]["coverage"]
    yield Claim("Cells at the plateau when the first tie is taken", "26", stalled)


def block_of_four(key: jax.Array, config: dict[str, int]) -> dict[str, jax.Array]:
    cells = vsa.CoordinateEncoder.draw(key, 2, config["dim"], encoding="sum").lattice(
        range(3), range(2)
    )
    block, empty = cells[:2].reshape(4, -1), vsa.CompetitiveMemory.empty(config["dim"], 4)
    merged = jax.lax.scan(lambda memory, cell: (memory.write(cell), None), empty, block)[0]
    loaded, asked = empty.bulk_load(block), jnp.stack([cells[1, 0], cells[2, 0]])
    readings = [*merged.familiarity(asked), *loaded.familiarity(asked)]
    return {"entries": merged.added, **{f"reading_{n}": x for n, x in enumerate(readings)}}


def memory() -> Iterator[Claim]:
    table = jaxtv.sweep(block_of_four, {"dim": 1024}, seeds=1000)
    yield Claim("Entries after writing a 2×2 block", "2", table["entries"])
    readings = {
        "A visited cell, after those writes": "0.49",
        "An unvisited cell, after those writes": "0.48",
        "A visited cell, after a bulk load": "1.00",
        "An unvisited cell, after a bulk load": "0.50",
    }
    for number, (text, figure) in enumerate(readings.items()):
        yield Claim(text, figure, table[f"reading_{number}"])


def stopping() -> Iterator[Claim]:
    streams = dict(list(sweep("stopping", 1000, recurrence="known").groupby("stream")))
    for stream, figure in (("original", "484"), ("shifted", "416")):
        rule, threshold = streams[stream]["bits_rule"], streams[stream]["bits_tuned_threshold"]
        yield Claim(f"Bits that the rule saves, {stream} stream", "> 0", threshold - rule)
        yield Claim(f"Bits under the rule, {stream} stream", figure, rule, None)
        yield Claim(f"Bits under the best threshold, {stream} stream", "819", threshold, None)
    yield Claim("The frontier at the start", "21", streams["original"]["frontier_start"], None)
    yield Claim("The frontier at the end", "0", streams["original"]["frontier_end"])


def foraging() -> Iterator[Claim]:
    table = sweep("forage", 1000, curiosity=[0.03, 0.3, 3])
    low, curious, high = (table[table["curiosity"] == level] for level in (0.03, 0.3, 3))
    random = table[table["policy"] == "random"]
    yield Claim(
        "Starvations that curiosity saves", "> 0", random["starvations"] - curious["starvations"]
    )
    for column in ("coverage", "starvations"):
        yield Claim(
            f"More `{column}` at a curiosity of 3 than at 0.03", "> 0", high[column] - low[column]
        )
    for name, rows, energy, starvations in (
        ("curious", curious, "12.3", "3.5"),
        ("random", random, "10.0", "35.3"),
    ):
        yield Claim(f"`mean_energy`, {name}", energy, rows["mean_energy"], None)
        yield Claim(f"`starvations`, {name}", starvations, rows["starvations"], None)
    yield Claim("`explore_share`, curious", "0.64", curious["explore_share"], None)


PIECES = {
    "Giving the noisy TV a button": [noisy_tv],
    "Build a curious agent": [exploring, memory, stopping, foraging],
}
