"""Prints the tables of docs/findings/evidence.md from the folders of its studies.

python -m scripts.findings.evidence choose results/coefficients results/coefficients-minigrid
python -m scripts.findings.evidence table results/evidence
"""

import argparse

import pandas as pd

import jaxtv

TIE = 0.005


def returns(table: pd.DataFrame) -> pd.Series:
    """A grid's goal rate, or any other world's return."""
    names = [name for name in ("goal_rate", "episode_return") if name in table]
    return table[names].apply(lambda row: row.dropna().iloc[0], axis=1)


def choose(table: pd.DataFrame) -> None:
    """The coefficient with the best mean, or the middle one if that is as good within `TIE`."""
    means = table.assign(result=returns(table)).pivot_table("result", "bonus", "coefficient")
    middle = means.columns[len(means.columns) // 2]
    best = means.idxmax(axis=1).where(means[middle] < means.max(axis=1) - TIE, middle)
    print(means.round(3).assign(best=best).to_string())


def tabulate(table: pd.DataFrame) -> None:
    """Means and ranges, in bold where the paired interval against `none` is above 0."""
    table, cells = table.assign(result=returns(table)), {}
    for world, runs in table.groupby("world", sort=False):
        for bonus, results in runs.groupby("bonus", sort=False)["result"]:
            mean, low, high = (f"{x:.2f}".lstrip("0") for x in results.agg(["mean", "min", "max"]))
            text = mean if low == high else f"{mean} ({low} to {high})"
            gain = jaxtv.paired_difference(runs, "bonus", bonus, "none", "result", by=[])
            cells.setdefault(bonus, {})[world] = f"**{text}**" if gain["low"][0] > 0 else text
    worlds = table["world"].unique()
    print("| Bonus |", " | ".join(worlds), "|")
    for bonus, by_world in cells.items():
        print(f"| `{bonus}` |", " | ".join(by_world.get(world, "") for world in worlds), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["choose", "table"])
    parser.add_argument("folders", nargs="+")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        (choose if arguments.task == "choose" else tabulate)(jaxtv.load(folder))
