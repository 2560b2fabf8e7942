"""Prints the scores of studies/steady-elsewhere.toml, on the gauntlet's scale.

python -m scripts.findings.steady results/steady-elsewhere
"""

import sys

import jaxtv
from jaxtv.experiments.gauntlet.course import BASELINE, ORACLES
from jaxtv.experiments.gauntlet.scoring import cell_scores, entrants_of

if __name__ == "__main__":
    runs = jaxtv.load(sys.argv[1])
    returns = runs.get("episode_return", runs["coverage"])
    named = runs.assign(
        bonus=runs["bonus"].replace({"none": BASELINE, "count": ORACLES[0]}),
        task=runs["world"] + ", " + runs["observation"].fillna("vector"),
        tv=runs["tv"] + ", " + runs["tv.screen"] + ", " + runs["tv.bits"].astype(str),
        result=returns.fillna(runs["coverage"]),
        version=0,  # of no gauntlet, so that the references are the study's own
    )
    print(cell_scores(entrants_of(named)).round(2).to_string(index=False))
