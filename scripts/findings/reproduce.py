"""Runs every published claim at full size, and writes docs/findings/replication.md.

If a claim that holds on that page no longer does, the page stays as it is and the status is 1.
"""

import re
import sys
from collections import Counter
from pathlib import Path

import jax
import numpy as np
from scipy import stats

from jaxtv.stats.intervals import interval
from scripts.findings.claims import PIECES, Claim

PAGE = Path(__file__).parents[2] / "docs" / "findings" / "replication.md"
INTRODUCTION = """# Replication

`make reproduce` writes this page, here with JAX {version}. It runs each piece's own protocol, with
probes on the run's own rollout. Published figures are from the piece that a heading names, or from
its author's repository. Ours are means with 95% intervals, unless all seeds agree.

- {holds} claims **hold**: the figure, give or take its rounding, is inside the 99% prediction
  interval for a study with its number of seeds. For "> 0", our interval is above 0.
- {differs} **differ**. [The noisy TV](noisy-tv.md) and [the curious agent](curious-agent.md)
  say why.
- {unchecked} **cannot be checked**: their generator or rules are not public, and ours is a
  reconstruction.
"""
HEADER = "| Claim | Published | Ours | Seeds | Verdict |\n|---|---|---|---|---|"


def verdict(claim: Claim) -> str:
    values = np.asarray(claim.values, float)
    if claim.published_count is None:
        return "cannot be checked"
    if claim.published == "> 0":
        return "holds" if interval(values)[1] > 0 else "differs"
    if claim.published == "never":
        return "differs" if values.any() else "holds"
    spread = values.std(ddof=1) * (1 / claim.published_count + 1 / len(values)) ** 0.5
    margin = stats.t.ppf(0.995, len(values) - 1) * spread + 0.5 * 10 ** -_decimals(claim)
    return "holds" if abs(values.mean() - float(claim.published)) <= margin else "differs"


def _decimals(claim: Claim) -> int:
    return len(claim.published.partition(".")[2])


def row(claim: Claim) -> str:
    values, places = np.asarray(claim.values, float), max(_decimals(claim), 2)
    mean, low, high = (f"{number:.{places}f}" for number in interval(values))
    ours = mean if np.ptp(values) == 0 else f"{mean} [{low}, {high}]"
    seeds = claim.seeds or len(values)
    cells = claim.text, claim.published, ours, f"{seeds:,}", verdict(claim)
    return f"| {' | '.join(cells)} |"


def holding(page: str) -> set[str]:
    return set(re.findall(r"^\| (.+?) \|.* \| holds \|$", page, re.MULTILINE))


def main() -> int:
    claims = {title: [c for study in studies for c in study()] for title, studies in PIECES.items()}
    counts = Counter(verdict(claim) for listed in claims.values() for claim in listed)
    page = INTRODUCTION.format(
        version=jax.__version__,
        holds=counts["holds"],
        differs=counts["differs"],
        unchecked=counts["cannot be checked"],
    )
    for title, listed in claims.items():
        page += "\n".join(["", f'## "{title}"', "", HEADER, *map(row, listed), ""])
    print(page)
    if lost := holding(PAGE.read_text("utf-8") if PAGE.exists() else "") - holding(page):
        print("These no longer hold:", *sorted(lost), sep="\n  ", file=sys.stderr)
        return 1
    PAGE.write_text(page, "utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
