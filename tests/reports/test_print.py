import re

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from matplotlib.collections import PathCollection

import jaxtv
from jaxtv import InputError
from jaxtv.cli import main
from jaxtv.reports.figures import curve_figures, metric_figures
from jaxtv.reports.over_worlds import over_worlds
from jaxtv.reports.tables import summary_table

GAINS = {"mine": 2.0, "other": 1.0, "none": 0.0}
UNITS = {"room": 1.0, "maze": 100.0}


def run(key, config):
    level = UNITS[config["world"]] * (GAINS[config["bonus"]] * config["rate"])
    score = level + 0.01 * UNITS[config["world"]] * jax.random.normal(key)
    curve = jaxtv.Curve(score * jnp.arange(1, 4), jnp.array([5, 10, 15]), "epoch")
    return {"score": score, "score_curve": curve, "won": level > 0, "never": jnp.inf}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("print")
    grid = {"bonus": list(GAINS), "world": list(UNITS), "rate": [1, 2, 4]}
    jaxtv.sweep(run, {"bonus": "", "world": "", "rate": 1.0}, grid=grid, seeds=4, out=folder)
    return folder


@pytest.fixture
def table(folder):
    return jaxtv.load(folder)


def lines(panel):
    return {line.get_label().strip(): line.get_xydata() for line in panel.get_lines()}


def test_every_setting_finds_a_place_by_itself(table):
    figure = jaxtv.plot(table, "score")
    assert [panel.get_title() for panel in figure.axes] == list(UNITS)
    for panel, unit in zip(figure.axes, UNITS.values(), strict=True):
        assert panel.get_xlabel() == "rate" and list(lines(panel)) == list(GAINS)
        for name, gain in GAINS.items():
            expected = [[rate, unit * gain * rate] for rate in (1, 2, 4)]
            np.testing.assert_allclose(lines(panel)[name], expected, atol=0.02 * unit)


def test_a_figure_takes_the_shape_and_the_words_that_are_asked_for(table, tmp_path):
    labels = {"score": "$5 a point", "mine": "_Ours", "rate": "Rate", "room": "A room"}
    given = {"x": "world", "color": "bonus", "panels": "rate", "where": {"rate": [1, 4]}}
    figure = jaxtv.plot(table, "score", labels=labels, size=(5.5, 2), statistic="median", **given)
    first = figure.axes[0]
    assert figure.get_size_inches().tolist() == [5.5, 2] and first.get_ylabel() == "$5 a point"
    assert [panel.get_title() for panel in figure.axes] == ["Rate=1", "Rate=4"]
    assert [text.get_text() for text in first.get_xticklabels()] == ["A room", "maze"]
    assert [text.get_text().strip() for text in figure.legends[0].texts] == [
        "_Ours",
        "other",
        "none",
    ]
    medians = table.query("bonus == 'mine' and rate == 1").groupby("world", sort=False)["score"]
    np.testing.assert_allclose(lines(first)["_Ours"][:, 1], medians.median())
    figure.savefig(tmp_path / "figure.pdf")
    assert b"/Type3" not in (tmp_path / "figure.pdf").read_bytes()


def test_curves_are_pooled_only_when_asked_and_say_so(table):
    (panel,) = jaxtv.plot(table, "score_curve", pool="rate", where={"world": "room"}).axes
    assert (panel.get_xlabel(), panel.get_ylabel()) == ("epoch", "score (averaged over rate)")
    np.testing.assert_allclose(lines(panel)["mine"], np.outer([1, 2, 3], [5, 14 / 3]), atol=0.05)
    as_they_are = {"tasks": "world", "normalize": False}
    (panel,) = jaxtv.plot(table, "score_curve", where={"rate": "1.0"}, **as_they_are).axes
    middle = jaxtv.aggregate(table.query("rate == 1"), "score", **as_they_are)["estimate"][0]
    np.testing.assert_allclose(lines(panel)["mine"][:, 1], middle * np.arange(1, 4), 1e-5)
    assert panel.get_ylabel() == "score (IQM over world)"
    (panel,) = jaxtv.plot(table, "score_curve", tasks="world", where={"rate": 1}).axes
    assert panel.get_ylabel().startswith("normalised score (IQM")
    assert 0.9 < lines(panel)["mine"][-1, 1] <= 1


def test_a_baseline_without_the_option_is_a_level_line_and_survives_a_filter(table):
    table = table.query("bonus != 'none' or rate == 1").query("world == 'room'")
    table = table.assign(rate=table["rate"].mask(table["bonus"] == "none"))
    (panel,) = jaxtv.plot(table, "score", x="rate").axes
    assert [line.get_linestyle() for line in panel.get_lines()] == ["-", "-", "--"]
    assert "| none |" in jaxtv.tabulate(table, "score", where={"rate": 2}, format="markdown")


def drawn(panel, sideways=False):
    """The first estimate, its interval, and the runs."""
    along, (bars, *runs) = int(not sideways), panel.collections
    ends = [panel.get_lines()[0].get_xydata()[0, along], *bars.get_segments()[0][:, along]]
    return ends, np.concatenate(
        [[], *(each.get_offsets()[:, along] for each in runs if isinstance(each, PathCollection))]
    )


@pytest.mark.parametrize("values", [[0.2, 0.5, 0.6], [3, 9, 4], [True, False, True], [True] * 3])
def test_figures_show_what_tables_say_and_the_runs_of_few_seeds(values):
    runs = pd.DataFrame({"seed": range(3), "y": values, "diverged": False})
    runs = pd.concat([runs.assign(kind="a", rate=1), runs.assign(kind="b", rate=2)])
    runs.attrs["options"] = ["kind", "rate"]
    expected = jaxtv.summarize(runs, "y")[["estimate", "low", "high"]].iloc[0].tolist()
    printed = jaxtv.tabulate(runs, "y", format="markdown", digits=4).splitlines()[2]
    cell = summary_table("", runs, ["kind"], ["y"], {}).rows[0][-1]
    for text, rounding in [(printed, 1e-4), (" ".join([cell.value, *cell.details]), 0.05)]:
        numbers = list(map(float, re.findall(r"-?\d+\.\d+", text)))
        assert numbers == pytest.approx(expected, abs=rounding)
    for panel, sideways in [
        (jaxtv.plot(runs, "y", x="kind").axes[0], False),
        (next(metric_figures(runs, ["kind"], ["y"])).figure.axes[0], True),
        (next(metric_figures(runs, ["rate"], ["y"])).figure.axes[0], False),
    ]:
        ends, dots = drawn(panel, sideways)
        assert ends == pytest.approx(expected)
        assert set(dots) == (set() if isinstance(values[0], bool) else set(values))


def test_the_curves_of_few_seeds_are_drawn_and_set_the_view(table):
    two = table.query("seed < 2 and bonus == 'mine' and world == 'room' and rate == 1")
    report = next(curve_figures(two, [], {"score_curve": "epoch"})).figure
    for (panel,) in (jaxtv.plot(two, "score_curve").axes, report.axes):
        band, runs = panel.collections
        np.testing.assert_allclose(
            [path[:, 1] for path in runs.get_segments()], [*two["score_curve"]]
        )
        assert panel.dataLim.y1 < band.get_paths()[0].vertices[:, 1].max()


def test_a_printed_table_counts_diverged_runs_and_keeps_versions_of_the_code_apart(table):
    room = table.query("bonus == 'mine' and world == 'room' and rate == 1")
    with pytest.warns(match="1 runs diverged"):
        text = jaxtv.tabulate(room.assign(diverged=room["seed"] == 0), "score", format="markdown")
    assert text.endswith("] (1 diverged) |\n")
    mixed = room.assign(code_version=[1, 1, 2, 2], score=[1, 1, 101, 101])
    with pytest.warns(match="2 versions of the code"):
        rows = jaxtv.tabulate(mixed, "score", format="markdown", digits=0).splitlines()
    assert rows[:1] + rows[2:] == ["| code_version | score |", "| 1 | 1 |", "| 2 | 101 |"]
    uneven = mixed.assign(code_version=[1, 2, 2, 2])
    with pytest.warns(match="2 versions of the code"):
        text = jaxtv.tabulate(uneven, "score", pool="code_version", format="markdown", digits=0)
    assert text.splitlines()[2].startswith("| 51 [")  # each run weighs the same


def test_a_profile_falls_from_all_runs_to_none(table):
    (panel,) = jaxtv.plot_profile(table, "score", where={"rate": 4}, normalize=True).axes
    halfway = {name: np.interp([0.25, 0.75], *xy.T).tolist() for name, xy in lines(panel).items()}
    np.testing.assert_allclose(list(halfway.values()), [[1, 1], [1, 0], [0, 0]], atol=1e-9)


@pytest.mark.parametrize(
    "change, message",
    [
        ({"x": "rate", "color": "bonus", "panels": []}, "world varies too"),
        ({"x": "rate", "color": "rate"}, "two places"),
        ({"color": ["seed", "bonus", "rate"]}, "36 colours"),
        ({"x": "rat"}, "did you mean rate"),
        ({"where": {"world": "cave"}}, "it takes.*room"),
        ({"size": (0, 2)}, "size=0"),
        ({"normalize": True}, "goes with tasks"),
        ({"statistic": "max"}, "choose from"),
        ({"metric": ["score", "score_curve"]}, "either curves or single numbers"),
        ({"metric": "score_curve", "x": "rate"}, "its own steps"),
        ({"metric": "bonus"}, "one number per run"),
    ],
)
def test_a_figure_that_would_hide_something_is_refused(table, change, message):
    with pytest.raises(InputError, match=message):
        jaxtv.plot(table, **{"metric": "score"} | change)


def test_what_cannot_be_drawn_is_told(table):
    with pytest.warns(UserWarning, match="never is missing or infinite at 18 settings"):
        jaxtv.plot(table, "never")
    with pytest.warns(UserWarning, match="1 runs diverged"):
        jaxtv.tabulate(table.assign(diverged=table.index == 0), "score")
    many = pd.concat(table.assign(bonus=table["bonus"] + str(n)) for n in range(5))
    (plot,) = metric_figures(many.query("rate == 1"), ["bonus", "world"], ["score", "never"])
    for text in (plot.caption, plot.figure.get_suptitle().replace("\n", " ")):
        assert "24 of 30 settings are shown" in text and "Only the tables have never" in text


def test_a_plain_table_is_never_pooled_unasked(table):
    plain = table[["seed", "bonus", "world", "rate", "score"]].copy()
    plain.attrs = {}
    with pytest.raises(InputError, match="runs of one seed differ in rate"):
        jaxtv.tabulate(plain, "score")
    assert jaxtv.tabulate(plain, "score", columns="rate") == jaxtv.tabulate(
        table, "score", columns="rate"
    )


def test_joined_tables_keep_their_methods_apart_and_uneven_pools_are_told(table):
    one = table.query("bonus == 'mine' and world == 'room'")
    both = pd.concat([one.assign(method="ours"), one.assign(method="theirs", score=0.0)])
    assert jaxtv.aggregate(both.query("rate == 1"), "score")["method"].tolist() == [
        "ours",
        "theirs",
    ]
    with pytest.warns(UserWarning, match="pooled over different values of rate"):
        text = jaxtv.tabulate(both[4:], "score", pool="rate", where={"method": ("theirs", "ours")})
    assert text.index("theirs") < text.index("ours")
    unseeded = pd.DataFrame(one[["rate", "score"]].to_dict())
    with pytest.warns(UserWarning, match="averaged over rate, which may be a setting"):
        jaxtv.tabulate(unseeded, "score")
    with pytest.warns(UserWarning, match="no column or value is named mien"):
        jaxtv.tabulate(one, "score", labels={"mien": "Mine"})


def test_no_number_loses_its_digits_to_a_larger_one():
    runs = pd.DataFrame({"game": ["a", "b", "c"], "score": [1234.4, 0.0476, 0.0]})
    assert re.findall(r"\| ([\d.]+) \|", jaxtv.tabulate(runs, "score", format="markdown")) == [
        "1234",
        "0.048",
        "0",
    ]


def test_a_latex_table_has_intervals_and_escapes_its_text():
    names = ["a_b & c", "[50%]", "$x^2$ --\\", "{#}~\n<|>"]
    runs = pd.DataFrame(
        {"method": names * 2, "world": "w", "gain_%": [-1, 1, 3, 9, -3, 1, 4, np.inf]}
    )
    assert jaxtv.tabulate(runs, "gain_%", digits=1, statistic="mean").splitlines() == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"method & gain\_\% \\",
        r"\midrule",
        r"a\_b \& c & $-$2.0 {\scriptsize {[}$-$14.7, 10.7]} \\",
        r"{[}50\%{]} & 1.0 \\",
        r"\$x\textasciicircum{}2\$ -{}-\textbackslash{} & 3.5 {\scriptsize {[}$-$2.9, 9.9]} \\",
        r"\{\#\}\textasciitilde{} \textless{}\textbar{}\textgreater{} & $\infty$ \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


@given(st.text("a_*`|<>&[]()!\\~#;$-", min_size=1, max_size=8))
def test_any_text_in_a_markdown_table_is_read_back_as_it_was(text):
    runs = pd.DataFrame({"name": [text, "plain"], "score": [1.0, 2.0]})
    parser = MarkdownIt().enable(["table", "strikethrough"])
    tokens = parser.parse(jaxtv.tabulate(runs, "score", format="markdown"))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert len(cells) == 6 and [(each.type, each.content) for each in cells[2]] == [("text", text)]


def test_a_table_has_a_column_for_each_value_and_an_exact_interval_for_a_share(table):
    given = {"columns": "world", "where": {"rate": 1}, "format": "markdown", "digits": 2}
    assert jaxtv.tabulate(table, "won", labels={"maze": "Maze"}, **given).splitlines()[::2] == [
        "| bonus | room | Maze |",
        "| mine | 1.00 [0.40, 1.00] | 1.00 [0.40, 1.00] |",
        "| none | 0.00 [0.00, 0.60] | 0.00 [0.00, 0.60] |",
    ]


def test_the_command_writes_what_python_gives(folder, table, tmp_path, capsys):
    files = ["--figure", str(tmp_path / "new" / "f.svg"), "--table", str(tmp_path / "t.TEX")]
    shape = ["--metric", "score", "--where", "rate=1", "rate=2", "--label", "mine=A=B"]
    shape += ["--tasks", "world", "--normalize", "--columns", "rate", "--size", "4", "3"]
    assert main(["report", str(folder), *files, *shape]) == 0
    given = {"where": {"rate": [1, 2]}, "labels": {"mine": "A=B"}, "columns": "rate"}
    expected = jaxtv.tabulate(table, "score", tasks="world", normalize=True, **given)
    assert (tmp_path / "t.TEX").read_text() == expected and "A=B &" in expected
    assert 'width="288pt"' in (tmp_path / "new" / "f.svg").read_text()
    for wrong, message in {
        "--metric score": "--figure FILE or --table FILE",
        "--metric score --figure f.doc": "must end in .pdf",
        "--metric score --table t.md --x rate": "--x goes with --figure",
        "--metric score --table t.md --where rate": "an equals sign",
    }.items():
        assert main(["report", str(folder), *wrong.split()]) == 2
        assert message in capsys.readouterr().err


@pytest.mark.long
def test_a_report_pools_the_worlds(folder, table, tmp_path):
    text = jaxtv.report(folder, out=tmp_path)
    found = jaxtv.aggregate(table, "score", normalize=True).iloc[0]
    assert "Interquartile means over 2 worlds" in text and "have no finite never" in text
    tables = (tmp_path / "tables.md").read_text("utf-8")
    assert "| mine | 1 | {estimate:.2f} [{low:.2f}, {high:.2f}] |".format(**found) in tables
    assert re.search(
        r"above one with bonus=none, rate=1\n.*\| bonus=mine, rate=1 \| 1.00", tables, re.S
    )
    assert (tmp_path / "profiles.png").exists() and r"\toprule" in (
        tmp_path / "tables.tex"
    ).read_text()


def test_the_dots_of_a_search_are_coloured_by_kind_and_say_what_else_varies():
    draws = np.arange(12.0)
    parts = [
        pd.DataFrame({"bonus": name, "rate": draws, "margin": -draws, "score": gain * draws})
        for name, gain in GAINS.items()
    ]
    table = pd.concat(parts, ignore_index=True).assign(diverged=False)
    plot, _ = metric_figures(table, ["bonus", "rate", "margin"], ["score"])
    dots = {each.get_label(): each.get_offsets() for each in plot.figure.axes[0].collections}
    for name, gain in GAINS.items():
        np.testing.assert_array_equal(dots[f"bonus={name}"], np.stack([draws, gain * draws], 1))
    assert plot.figure.get_suptitle() == "Dots also differ in margin."


def test_a_metric_that_never_varies_has_no_profile_and_the_figure_says_so(table):
    *_, plot = over_worlds(table.assign(won=True), ["bonus", "world", "rate"], ["score", "won"])
    assert len(plot.figure.axes) == 1 and "alike in won" in plot.figure.get_suptitle()
