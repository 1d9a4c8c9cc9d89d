import html
import math
from datetime import datetime, timedelta
from types import SimpleNamespace

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.objectives.findings import Chart, Heatmap, Listing, Series
from bakeoff.objectives.formatting import plot_text
from bakeoff.studies.report import findings_page
from bakeoff.studies.report.colours import Palette
from bakeoff.studies.report.contenders import Landscape
from bakeoff.studies.report.findings import sections_of
from bakeoff.studies.report.history import moments, progress
from bakeoff.studies.report.plots import thinned
from bakeoff.studies.report.study_data import Aim
from bakeoff.studies.report.tables import Leaderboard, Mark, Scale
from bakeoff.studies.verdict.parameters import Importances, Parameters

LOSS = Aim(0, "loss", "minimize")
UNIT = optuna.distributions.FloatDistribution(0, 1)


def trial(value, **params):
    return optuna.trial.create_trial(value=value, params=params, distributions=dict.fromkeys(params, UNIT))


@given(st.text(st.sampled_from("<>&%{}$;#ab ")))
def test_labels_hold_nothing_that_plotly_would_interpret(label):
    assert not set(plot_text(label)) & set("<>%$")
    assert html.unescape(plot_text(label)) == label


@given(st.lists(st.floats(-1e30, 1e30, width=64).map(lambda value: round(value, 20)), max_size=5))
def test_a_scale_holds_its_values_and_has_distinct_ticks(values):
    scale = Scale(map(Mark, values))
    places, labels = zip(*scale.ticks, strict=True)
    assert all(0 <= scale.percent(value) <= 100 for value in values)
    assert list(places) == sorted(places) and len(set(labels)) == len(labels) <= 7


@given(st.integers(0, 50), st.integers(2, 20))
def test_thinning_keeps_both_ends_and_repeats_nothing(count, most):
    kept = list(thinned(range(count), most))
    assert len(set(kept)) == min(count, most)
    assert not count or (kept[0], kept[-1]) == (0, count - 1)


def test_the_search_clock_skips_pauses_and_counts_parallel_time_once():
    def ran(start, end):
        noon = datetime(2024, 1, 1, 12)
        return "a", SimpleNamespace(
            datetime_start=noon + timedelta(seconds=start), datetime_complete=noon + timedelta(seconds=end)
        )

    assert [each.seconds for each in moments([ran(0, 10), ran(2, 5), ran(9000, 9004)])] == [10, 5, 14]


def test_many_trials_are_thinned_but_the_best_is_kept_and_an_outlier_flattens_nothing():
    values = np.random.default_rng(0).uniform(1, 2, 6000)
    values[[4001, 10]] = 0.5, 1e9
    start = trial(0.0)
    trials = [
        optuna.trial.FrozenTrial(at, start.state, value, None, None, {}, {}, {}, {}, {}, at)
        for at, value in enumerate(values)
    ]
    plot = progress({"a": moments([("a", each) for each in trials])}, LOSS, Palette("a"))[0]
    assert len(plot.content["data"][0]["y"]) < 3000 and 0.5 in plot.content["data"][0]["y"]
    assert plot.content["layout"]["yaxis"]["range"][1] < 3 and "Off the scale: 1 poor trial" in plot.note


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_importances_and_the_contour_find_what_matters(direction):
    aim, points = Aim(0, "value", direction), np.random.default_rng(0).random((200, 3)).tolist()
    trials = [
        trial(aim.sign * (10 * (a - 0.2) ** 2 + 3 * (b - 0.8) ** 2), idle=c, b=b, a=a) for a, b, c in points
    ]
    for number, each in enumerate(trials):
        each.number = each._trial_id = number
    chosen = trials[7]
    landscape = Landscape(trials, [], chosen, aim, "#0072b2", Parameters(trials, [aim.sign]).importances())
    assert list(landscape.importances.shares) == ["a", "b", "idle"]
    _, *slices, contour, parallels = landscape.panels()
    surface, _, ring = contour.content["data"]
    losses = aim.sign * np.array(surface["z"], float)
    shape = len(surface["y"]), len(surface["x"])
    row, column = np.unravel_index(np.nanargmin(losses), shape)
    assert (surface["x"][column], surface["y"][row]) == pytest.approx((0.2, 0.8), abs=0.2)
    assert (ring["x"], ring["y"]) == ([chosen.params["a"]], [chosen.params["b"]])
    dots, ring, _ = slices[0].content["data"]
    assert ring["y"] == [chosen.value]
    assert [trials[at].value for at in dots["customdata"]] == dots["y"]
    assert [trials[at].params["a"] for at in dots["customdata"]] == pytest.approx(dots["x"])
    assert parallels.content["data"][-1]["y"][0] == (direction == "maximize")


def test_a_slice_keeps_choices_in_their_declared_order():
    sizes = {"size": optuna.distributions.CategoricalDistribution([8, 16, 128])}
    trials = [
        optuna.trial.create_trial(value=size, params={"size": size}, distributions=sizes)
        for size in [128, 16, 8] * 3
    ]
    (panel,) = Landscape(trials, [], trials[0], LOSS, "#0072b2", Importances({}, "")).panels()
    assert panel.content["layout"]["xaxis"]["categoryarray"] == ["8", "16", "128"]


def test_a_distant_baseline_does_not_squeeze_the_contenders():
    def drawn(floor):
        scores = {"a": 0.10, "b": 0.11, "baseline": floor}
        rows = [
            {
                "name": name,
                "score": at,
                "interval": [at - 0.01, at + 0.01],
                "gain": None,
                "gain_interval": None,
                "params": None,
            }
            for name, at in scores.items()
        ]
        return Leaderboard(rows, Palette(scores), baseline="baseline")

    assert drawn(0.15).lines == [0.15]
    assert drawn(3.0).scale.high < 0.2 and not drawn(3.0).lines


@pytest.mark.parametrize("kind", ["line", "scatter", "bar", "stacked_area", "ranked"])
def test_gaps_and_empty_series_are_drawn(kind, read_page):
    gappy = Series("a", [1, 2, 3], [1.0, math.nan, 3.0], [0.0, 1.0, -math.inf], [2.0, 3.0, math.inf])
    findings = [
        Chart(title="Gaps", kind=kind, series=[gappy, Series("b", [], [])], log_x=True),
        Chart(title="Nothing", kind=kind, series=[]),
        Heatmap(title="Flat", kind="picture", values=[[1.0, math.nan]]),
        Heatmap(title="Field", kind="field", values=[[1.0, math.nan]]),
        Listing(title="No rows", columns=["a"], rows=[]),
    ]
    page = read_page(findings_page("Title", "Summary", findings))
    assert all(finding.title in page.text for finding in findings)
    assert "nan" not in page.body.lower() and "None" not in page.body


def test_a_finding_of_a_later_release_does_not_break_the_report():
    finding = {"title": "New", "section": "More", "raw_rows": False, "kind": "hologram"}
    assert "Upgrade" in sections_of([finding], Palette(), rows=False)[0].panels[0].note


def test_large_ticks_are_short():
    assert [label for _, label in Scale([Mark(39_000), Mark(64_000)]).ticks] == ["40k", "50k", "60k"]
