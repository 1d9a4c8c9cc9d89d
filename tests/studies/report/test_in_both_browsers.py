import itertools
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from bakeoff import objectives, studies
from bakeoff.objectives.findings import Chart, Heatmap, Listing, Series
from bakeoff.studies.report import findings_page

pytestmark = pytest.mark.slow
in_both = pytest.mark.parametrize("browser", ["chromium", "firefox-esr"], indirect=True)
BOXES = "labels => labels.map(label => label.getBoundingClientRect().toJSON())"


@pytest.fixture
def opened(browse):
    def open_page(path, width=1280):
        page = browse(Path(path).absolute().as_uri())
        page.set_viewport_size({"width": width, "height": 800})
        page.reload()
        page.wait_for_selector("body[data-drawn]")
        return page

    return open_page


def page_of(findings):
    Path("page.html").write_text(findings_page("Title", "A sentence", findings), encoding="utf-8")
    return "page.html"


def assert_all_can_be_read(figure, selector, count):
    """Each label is there, within the plot, and clear of its neighbour."""
    boxes, plot = figure.locator(selector).evaluate_all(BOXES), figure.locator(".plot").bounding_box()
    assert len(boxes) == count
    for box in boxes:
        assert box["left"] >= plot["x"] - 1 and box["right"] <= plot["x"] + plot["width"] + 1
        assert box["top"] >= plot["y"] - 1 and box["bottom"] <= plot["y"] + plot["height"] + 1
    for one, other in itertools.pairwise(boxes):
        assert max(abs(one[side] - other[side]) for side in ("left", "top")) >= 12


@in_both
def test_on_a_phone_a_large_matrix_keeps_its_labels(opened):
    names = [f"phyllosticta-leaf-spot-{at}"[-21:] for at in range(19)]
    matrix = Heatmap(title="Confusion", kind="counts", values=np.eye(19).tolist(), x=names, y=names)
    page = opened(page_of([matrix]), width=360)
    for ticks in ".xtick text", ".ytick text":
        assert_all_can_be_read(page.locator("figure"), ticks, 19)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@in_both
def test_on_a_phone_the_parallel_plot_keeps_its_labels(opened):
    def objective(trial):
        return sum(trial.suggest_float(f"a_long_setting_{at}", 0, 1) for at in range(8))

    study = studies.tune(objectives.Function(objective), name="s", trials=30, workers=0, progress=False)
    figure = opened(study.report(), width=360).locator("figure:has-text('Parallel coordinates')")
    axes = figure.locator(".plot").evaluate("plot => plot.layout.xaxis.ticktext.length")
    assert axes >= 5
    assert_all_can_be_read(figure, ".xtick text", axes)
    values = figure.locator(".annotation-text").evaluate_all(BOXES)
    for one, other in itertools.combinations(values, 2):
        assert one["right"] <= other["left"] or abs(one["top"] - other["top"]) > 12


@in_both
def test_hiding_a_series_keeps_the_zoom_and_a_class_keeps_its_colour(opened):
    def chart(title, names):
        return Chart(title=title, kind="line", series=[Series(name, [0, 1, 2], [1, 3, 2]) for name in names])

    page = opened(page_of([chart("One", ["cat", "dog", "owl"]), chart("Two", ["owl", "cat"])]))
    colours = "plot => Object.fromEntries(plot.data.map(trace => [trace.legendgroup, trace.line.color]))"
    first, second = (plot.evaluate(colours) for plot in page.locator(".plot").all())
    assert len(set(first.values())) == 3 and second.items() < first.items()
    plot = page.locator(".plot").first
    plot.evaluate("async plot => { await Plotly.relayout(plot, {'xaxis.range': [0.5, 1.5]}) }")
    page.get_by_role("button", name="dog").click()
    assert plot.evaluate("plot => plot.data.map(trace => trace.visible)") == [True, False, True]
    assert plot.evaluate("plot => plot.layout.xaxis.range") == [0.5, 1.5]


@in_both
def test_several_aims_have_no_best_search_value(opened, tuned):
    page = opened(tuned("pareto").report())
    assert "front" in page.inner_text("main") and "Best search value" not in page.inner_text("main")


@in_both
def test_no_printed_page_ends_with_a_heading(opened, browser):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH")
    lengths = np.random.default_rng(0).integers(13, 40, 24)
    tables = [
        Listing(title=f"Heading {at}", columns=["a"], rows=[["cell"]] * rows)
        for at, rows in enumerate(lengths)
    ]
    unit = "in" if browser.browser_type.name == "firefox" else "cm"  # Playwright gives it inches for cm.
    opened(page_of(tables)).pdf(path="page.pdf", width=f"21{unit}", height=f"29.7{unit}")
    sheets = subprocess.check_output(["pdftotext", "-layout", "page.pdf", "-"], text=True).split("\f")
    last_lines = [sheet.strip().splitlines()[-1].strip() for sheet in sheets if sheet.strip()]
    assert len(last_lines) > 10 and set(last_lines[:-1]) == {"cell"}
