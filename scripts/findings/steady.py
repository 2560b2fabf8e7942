"""Prints the scores of studies/steady-elsewhere.toml, on the gauntlet's scale.

python -m scripts.findings.steady results/steady-elsewhere
"""

import sys

import jaxtv
from jaxtv.experiments.gauntlet.scoring import ORACLE, cell_scores

if __name__ == "__main__":
    runs = jaxtv.load(sys.argv[1])
    returns = runs.get("episode_return", runs["coverage"])
    named = runs.assign(
        bonus=runs["bonus"].replace("count", ORACLE),
        task=runs["world"] + ", " + runs["observation"].fillna("vector"),
        tv=runs["tv"] + ", " + runs["tv.screen"] + ", " + runs["tv.bits"].astype(str),
        result=returns.fillna(runs["coverage"]),
    )
    print(cell_scores(named).round(2).to_string(index=False))
