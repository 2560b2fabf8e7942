"""What a bonus's features hold of the agent's position and of the screen."""

import numpy as np

from jaxtv.inspection.measuring import Measured
from jaxtv.probes import regression_probe
from jaxtv.reports.tables import MISSING, Cell, TextTable

_NOTE = (
    "R² is that of a linear probe on held-out states: 1 is a perfect reading, and 0 or less is "
    "none. Shuffled features are matched with the wrong states."
)
_OF_VARIANCE = " The last column is the share of their variance that a new screen alone causes."


def probe_table(measured: Measured, has_position: bool) -> TextTable | None:
    """None if there is nothing to read."""
    given = {"position": measured.places if has_position else None, "screen": measured.screens}
    targets = {n: np.asarray(x, float) for n, x in given.items() if x is not None}
    targets = {name: x[:, x.std(axis=0) > 0] for name, x in targets.items() if x.std(axis=0).any()}
    if measured.features is None or not targets:
        return None
    trained, untrained = (
        np.reshape(x, (*x.shape[:2], -1)).astype(float) for x in measured.features
    )
    shuffled = trained[:1, np.random.default_rng(0).permutation(trained.shape[1])]
    rows = []
    for name, features in {
        "trained": trained,
        "untrained": untrained,
        "shuffled": shuffled,
    }.items():
        numbers = [np.nanmean(regression_probe(features[0], each).r2) for each in targets.values()]
        numbers += [screen_share(features)] if "screen" in targets else []
        rows.append([Cell(name), *(Cell(MISSING if np.isnan(x) else f"{x:z.2f}") for x in numbers)])
    columns = [f"{name}, R²" for name in targets]
    if "screen" not in targets:
        return TextTable("", ["features"], columns, rows, _NOTE)
    return TextTable("", ["features"], [*columns, "screen's share"], rows, _NOTE + _OF_VARIANCE)


def screen_share(features: np.ndarray) -> float:
    """From `[2, state, features]`, of the same states with two screens."""
    if len(features) < 2 or not (
        total := features.reshape(-1, features.shape[2]).var(axis=0).sum()
    ):
        return np.nan
    return np.square(features[0] - features[1]).sum(axis=1).mean() / 2 / total
