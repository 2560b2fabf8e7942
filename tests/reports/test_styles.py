"""Labels, bold type, errors and smoothing for print, and what holds throughout a report."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import jaxtv
from jaxtv import InputError
from jaxtv.experiments.gauntlet import scorecard
from jaxtv.reports.drawing import Layout, label_every_axis, use_log_scale
from jaxtv.reports.figures import by_setting
from jaxtv.reports.labels import typed_labels
from jaxtv.reports.palette import one_palette

NOISE = np.array([-1.0, 0, 0, 1])  # its mean's interval is ±1.3


def runs(**means):
    return pd.DataFrame(
        {"bonus": bonus, "tv": tv, "seed": seed, "gain": mean + noise, "diverged": False}
        for bonus, mean in means.items()
        for tv in ("none", "slot")
        for seed, noise in enumerate(NOISE)
    )


def markdown(table, metric="gain", **options):
    return jaxtv.tabulate(table, metric, rows="bonus", columns="tv", format="markdown", **options)


@pytest.mark.parametrize("key", ["bonus=none", ("bonus", "none"), ("bonus", None)])
def test_a_label_can_name_the_value_of_one_column(key):
    header, body = markdown(runs(none=1), labels={key: "PPO"}).split("\n", 1)
    assert header == "| bonus | none | slot |" and "| PPO |" in body
    typed = typed_labels(runs(none=1), [("bonus", "none=PPO"), ("gain", "y=x")])
    assert typed == {("bonus", "none"): "PPO", "gain": "y=x"}


def test_a_number_is_labelled_however_it_is_written():
    table = runs(a=1).assign(rate=[1e-4] * 4 + [0.1] * 4).drop(columns="tv")
    labels = typed_labels(table, [("rate", "1e-4=slow")])
    (panel,) = jaxtv.plot(table, "gain", x="rate", labels=labels).axes
    assert [tick.get_text() for tick in panel.get_xticklabels()] == ["slow", "0.1"]


def test_only_a_label_holds_maths_and_only_when_asked():
    table, labels = runs(**{"a": 1, "$b_1$": 2}), {"a": r"$\beta_1$ & \$5", "gain": "$R^2$"}
    latex = jaxtv.tabulate(table, "gain", labels=labels, math=True)
    assert r"$\beta_1$ \& \$5" in latex and r"\$b\_1\$" in latex
    assert "$R^2$" not in jaxtv.tabulate(table, "gain", labels=labels)
    figure = jaxtv.plot(table, "gain", x="bonus", labels=labels, math=True)
    figure.savefig(io.BytesIO(), format="svg")
    texts = [figure.axes[0].yaxis.label, *figure.axes[0].get_xticklabels()]
    assert [text.get_parse_math() for text in texts] == [True, True, False]
    for label in (r"$\nonsense$", "$5"):
        with pytest.raises(InputError, match="maths"):
            jaxtv.plot(table, "gain", labels={"a": label}, math=True)


def test_bold_is_the_best_and_whatever_cannot_be_told_from_it():
    def bold(table, metric="gain", **options):
        return re.findall(r"^\| (\w) \| \*\*", markdown(table, metric, **options), re.MULTILINE)

    table = runs(a=10, b=8.2, c=8.1)  # a gap's interval is ±1.3 √2
    assert bold(table, bold="column") == ["a", "b"]
    assert bold(table, bold="column", best="lowest") == ["b", "c"]
    assert bold(table.rename(columns={"gain": "loss"}), "loss", bold="column") == ["b", "c"]
    assert bold(table.replace({"gain": {11: np.inf}}), bold="column", statistic="mean") == [
        "b",
        "c",
    ]
    assert bold(table, bold="row") == bold(table[table["seed"] == 0], bold="column") == [*"abc"]
    assert bold(table.assign(gain=table["bonus"].map(ord)), bold="column") == ["c"]
    assert r"\textbf{" in jaxtv.tabulate(table, "gain", bold="column")


def test_a_standard_error_is_over_seeds():
    expected = f"10.000 ± {stats.sem(NOISE):.3f}"
    assert markdown(runs(a=10), error="se", digits=3).count(expected) == 2
    pooled = jaxtv.tabulate(runs(a=10), "gain", pool="tv", error="se", digits=3)
    assert expected.replace("±", r"$\pm$") in pooled  # the two TVs move together
    with pytest.raises(InputError, match="plain mean"):
        markdown(runs(a=10), error="se", statistic="median")


def test_smoothing_is_a_centred_mean_that_keeps_the_ends():
    table = pd.DataFrame({"y_curve": [np.array([0.0, 3, 0, 6, 9])], "y_curve_x": [np.arange(5)]})
    (panel,) = jaxtv.plot(table, "y_curve", smooth=3).axes
    assert panel.get_lines()[0].get_ydata().tolist() == [0, 1, 3, 5, 9]
    assert panel.get_ylabel() == "y (smoothed over 3 points)"


def test_a_gauntlets_scores_keep_their_intervals():
    cells = scorecard().query("bonus == 'icm' and task == 'cover'")
    text = jaxtv.tabulate(cells, "score", format="markdown", digits=3)
    for cell in cells.dropna(subset="low").itertuples():
        assert f"| {cell.tv} | {cell.score:z.3f} [{cell.low:z.3f}, {cell.high:z.3f}] |" in text
    pooled = jaxtv.tabulate(cells, "score", pool="tv", format="markdown", digits=3)
    assert f"[{cells['low'].mean():.3f}, {cells['high'].mean():.3f}]" in pooled
    (bars,) = jaxtv.plot(cells, "score").axes[0].collections
    np.testing.assert_allclose([bar[:, 1] for bar in bars.get_segments()], cells[["low", "high"]])


def test_a_wide_or_long_latex_table_comes_in_pieces_that_lose_no_cell():
    table = runs(**{f"b{number}": 100 + number for number in range(50)})
    for shape in {"rows": "tv", "columns": "bonus"}, {"rows": "bonus", "columns": "tv"}:
        latex = jaxtv.tabulate(table, "gain", **shape)
        assert latex.count(r"\toprule") > 1 and latex.count(r"\scriptsize") == 100


def test_a_setting_keeps_its_colour_in_every_figure():
    table, axes = runs(a=1, b=2), ["bonus", "tv"]
    with one_palette(table, axes):
        some, whole = Layout(table[8:], ["tv"]).colours, Layout(table, axes).colours
        by_row = by_setting(table, ["bonus"], ["tv"], {"gain": ""})[0].colours
        pooled = Layout(table, ["tv"]).colours
    assert some["tv=slot"] == whole["bonus=b, tv=slot"] and by_row == whole
    assert len({*whole.values(), *pooled.values()}) == 6


def test_a_narrow_logarithmic_axis_has_two_labels():
    panel = Figure().add_subplot()
    panel.plot([1.05, 1.3])
    use_log_scale(panel)
    label_every_axis(panel.figure)
    low, high = panel.get_ylim()
    assert sum(low <= tick <= high for tick in panel.get_yticks()) >= 2
