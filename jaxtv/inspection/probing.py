"""What a bonus's features hold of the agent's position and of the screen."""

import numpy as np

from jaxtv.inspection.measuring import Measured
from jaxtv.probes import regression_probe
from jaxtv.reports.tables import MISSING, Cell, TextTable

_FEWEST_STATES = 30
_NOTE = (
    "R² is that of a linear probe on held-out states: 1 is a perfect reading, and 0 or less is "
    "none. Shuffled features are matched with the wrong states."
)
_OF_VARIANCE = " The last column is the share of their variance that a new screen alone causes."


def probe_table(measured: Measured, has_position: bool) -> TextTable | None:
    """None if there is nothing to read."""
    if measured.features is None:
        return None
    trained, untrained = (
        np.reshape(x, (*x.shape[:2], -1)).astype(float) for x in measured.features
    )
    shuffled = trained[:1, np.random.default_rng(0).permutation(trained.shape[1])]
    kinds = {"trained": trained, "untrained": untrained, "shuffled": shuffled}
    columns, note = dict[str, list[float]](), _NOTE
    if has_position and _varies(places := np.asarray(measured.places)):
        columns["position, R²"] = [_r2(each[0], places) for each in kinds.values()]
    # Out of view a screen is blank, so the position alone would tell something of it.
    shows = np.asarray(measured.shows)
    if measured.screens is not None and _varies(screens := np.asarray(measured.screens)[shows]):
        columns["screen, R²"] = [_r2(each[0, shows], screens) for each in kinds.values()]
        columns["screen's share"] = [screen_share(each[:, shows]) for each in kinds.values()]
        note += _OF_VARIANCE
    rows = [
        [Cell(name), *(Cell(MISSING if np.isnan(x) else f"{x:z.2f}") for x in numbers)]
        for name, *numbers in zip(kinds, *columns.values(), strict=True)
    ]
    return TextTable("", ["features"], list(columns), rows, note) if columns else None


def _varies(targets: np.ndarray) -> bool:
    return len(targets) >= _FEWEST_STATES and bool(np.ptp(targets, axis=0).any())


def _r2(features: np.ndarray, targets: np.ndarray) -> float:
    return float(np.nanmean(regression_probe(features, targets).r2))


def screen_share(features: np.ndarray) -> float:
    """From `[2, state, features]`, of the same states with two screens."""
    if len(features) < 2 or not (
        total := features.reshape(-1, features.shape[2]).var(axis=0).sum()
    ):
        return np.nan
    return np.square(features[0] - features[1]).sum(axis=1).mean() / 2 / total
