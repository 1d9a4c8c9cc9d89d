import json
import runpy
from pathlib import Path

import pytest

from bakeoff.objectives.findings import Chart, Heatmap, Listing, Series
from bakeoff.objectives.formatting import number, span
from bakeoff.studies.report import findings_page

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture
def drawn(browse, check_layout):
    def open_report(path):
        page = browse(Path(path).absolute().as_uri())
        page.wait_for_selector("body[data-drawn]")
        assert page.locator(".plot:has(.main-svg)").count() == page.locator(".plot").count() > 0
        check_layout(page)
        return page

    return open_report


def assert_shows_the_numbers_of_show(page, cli, name, *options):
    shown, printed = json.loads(cli("show", name, "--json", *options).out), cli("show", name, *options).out
    assert shown["sentence"].lower() in page.inner_text("header").lower()
    if shown["score"] is None:
        return
    assert page.locator(".large").all_inner_texts() == [
        f"{shown['metric_label']} {number(shown['score'], shown['interval'])}",
        span(shown["interval"]),
    ]
    assert (
        number(shown["search_score"]) in page.inner_text(".tiles")
        and number(shown["search_score"]) in printed
    )
    rows = page.locator(".board tbody tr").all() if len(shown["contenders"]) > 1 else []
    for row, cells in zip(shown["contenders"], rows, strict=False):
        if row["score"] is not None:
            interval = cells.locator(".mark").get_attribute("title")
            assert f"{cells.locator('.score').inner_text()} ({interval})" in printed
            assert interval == span(row["interval"])


def test_a_table_report_fits_its_first_screen_and_keeps_text_as_text(tuned, drawn, hostile):
    page = drawn(tuned("binary").report(progress=False))
    overview = page.locator(".overview")
    assert sum(overview.bounding_box()[key] for key in ("y", "height")) <= 800
    assert hostile.markup in overview.inner_text()
    assert {hostile.pseudo_html, hostile.markup[:21] + "…"} <= set(page.locator(".xtick").all_text_contents())
    assert not page.locator("main a:not([href^='#'])").count()


@pytest.mark.parametrize("kind", ["function", "pareto", "regression"])
def test_shared_studies_draw(kind, tuned, drawn, cli):
    page = drawn(tuned(kind).report(explain=False))
    assert_shows_the_numbers_of_show(page, cli, kind, "--storage", tuned(kind).stored.address.file)
    assert not page.locator("main a:not([href^='#'])").count()


@pytest.mark.parametrize(
    ("needs", "example", "words"),
    [
        ("numba", None, "bandit --arms 0.1,0.3 --steps 50 --episodes 16 --policies ucb"),
        (
            "numpy",
            "make_click_log.py",
            "log clicks.csv --action banner --reward click --propensity propensity --policies softmax_linear",
        ),
        ("librosa", "make_clips_and_images.py", "audio clips --models ridge"),
        ("PIL", "make_clips_and_images.py", "images shapes --models ridge"),
    ],
)
def test_other_kinds_draw(needs, example, words, cli, drawn):
    pytest.importorskip(needs)
    if example:
        runpy.run_path(str(EXAMPLES / example), run_name="__main__")
    cli("tune", *words.split(), "--name", "s", "--trials", 2, "--workers", 0)
    cli("report", "s", "--rows")
    page = drawn("s.html")
    assert page.locator(".board .dot").count() >= 2
    assert_shows_the_numbers_of_show(page, cli, "s")
    assert page.evaluate("[...document.querySelectorAll('canvas')].every(canvas => canvas.width != 300)")


def test_a_comparison_draws(cli, drawn):
    Path("f.py").write_text("def f(trial): return trial.suggest_float('x', 0, 1)")
    for name in "<b>one", "two":
        cli("tune", "function", "f.py:f", "--name", name, "--trials", 3, "--workers", 0)
    cli("report", "<b>one", "two", "-o", "both.html")
    assert "<b>one and two have the same value" in drawn("both.html").inner_text("h1")


def test_hovers_keep_text_as_text_and_the_key_hides_a_series(drawn, hostile):
    name = hostile.pseudo_html
    series = [Series(name, [name], [2]), Series("other", [name], [1])]
    findings = [
        Chart(title="Bars", kind="bar", series=series, y_label=hostile.markup),
        Chart(
            title="Strips", kind="ranked", series=[Series("early", ["a"], [1]), Series("late", ["a"], [2])]
        ),
        Listing(
            title="Wide", columns=[f"column {at}" for at in range(14)], rows=[[12345.6] * 13 + ["x" * 90]]
        ),
        Heatmap(title="Picture", kind="picture", values=[[0, 1], [1, 0]]),
    ]
    Path("page.html").write_text(findings_page(hostile.markup, name, findings), encoding="utf-8")
    page = drawn("page.html")
    assert page.text_content(".ytitle") == hostile.markup
    page.locator(".bars .point").first.hover(force=True)
    assert page.wait_for_selector(".hovertext").text_content().count(name) == 2
    assert (
        page.evaluate("document.querySelector('canvas').getContext('2d').getImageData(1, 0, 1, 1).data[0]")
        == 255
    )
    page.get_by_role("button", name="other").click()
    assert page.evaluate("document.querySelector('.plot').data.map(trace => trace.visible)") == [True, False]
    page.get_by_role("button", name="late").click()
    assert page.locator(".ranked .dot:visible").count() == 1
    assert page.get_attribute("meta[http-equiv]", "content").startswith(
        "default-src 'none'; script-src 'sha256-"
    )
