import copy
import html
import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import optuna
import pytest
from optuna.trial import TrialState

from bakeoff import objectives, studies
from bakeoff.objectives.errors import InputError
from bakeoff.objectives.findings import Listing
from bakeoff.objectives.formatting import number, span
from bakeoff.objectives.problem import Comparison
from bakeoff.storage.address import locate
from bakeoff.studies.plain import plain
from bakeoff.studies.report.study_page import study_page
from bakeoff.studies.results.reporting import read_study_data
from bakeoff.studies.search.plan import Plan

QUIET = {"workers": 0, "progress": False}


def old(standing):
    return plain(Comparison("may", standing, 50, 0.3, 0.1, (0.05, 0.15)))


def test_the_first_screen_has_the_verdict_and_every_contender(tuned, read_page):
    study = tuned("binary")
    path = study.report(explain=False)
    first = read_page(path).text.partition("The comparison")[0]
    assert path == Path("binary.html")
    assert study.verdict.sentence.lower() in first.lower()
    assert span(study.verdict.interval) in first
    assert all(row.name in first for row in study.verdict.contenders)
    assert (
        study.verdict.winner in first.partition("The verdict in full")[0]
        and f"scored it {number(study.verdict.search_score)}." in first
    )
    for words in "played no part", "gain from tuning", "1,000 predictions", "More tuning", "predict binary":
        assert words in first


@pytest.mark.parametrize(
    ("standings", "changes", "words"),
    [
        ("winner worse worse", {}, "Use a."),
        ("winner tied worse", {"tied": ["b"], "undecided": []}, "tied with b: any lead is small."),
        ("winner tied worse", {"tied": ["b"], "undecided": ["b"]}, "Its lead over b is undecided"),
        ("winner tied tied", {"undecided": ["baseline"]}, "Whether a is better is undecided."),
        ("winner better worse", {}, "a won the search, but b did better"),
        ("winner tied tied", {}, "Nothing measurably beat the baseline"),
        ("winner tied tied", {"too_thin": "only 3 rows"}, "too little evidence to rely on it"),
        ("winner tied better", {}, "Nothing measurably beat the baseline"),
        ("winner worse worse", {"is_hurried": True}, "--time 60s"),
        (
            "winner worse worse",
            {"incumbent": old("better")},
            "Use a. It beats the model of may.",
        ),
        ("winner worse worse", {"incumbent": old("tied")}, "Keep the model of may"),
        (
            "winner worse worse",
            {"incumbent": old("worse")},
            "that of may, on 50 rows new to both",
        ),
        ("winner worse worse", {"looks": 3}, "3 verdicts have seen this evidence"),
    ],
)
def test_the_first_screen_says_what_to_conclude(standings, changes, words, tuned, read_page):
    data = read_study_data(tuned("binary").stored)
    rows = [
        data.rows["ridge"] | {"name": name, "standing": standing, "predict_seconds": seconds, "params": None}
        for name, standing, seconds in zip(
            ["a", "b", "baseline"], standings.split(), [1, 0.1, 0], strict=True
        )
    ]
    summary = data.summary | {"winner": "a", "contenders": rows} | changes
    assert words in read_page(study_page(replace(data, summary=summary))).text


def test_the_history_holds_every_completed_trial_and_ends_at_the_best(tuned, read_page):
    study = tuned("function")
    plots = read_page(study.report()).plots
    scores = study.trials.query("state == 'complete'")["value"]
    for title in "Search value by trial", "Search value by time":
        points, best = plots[title]["data"]
        assert sorted(points["y"]) == pytest.approx(sorted(scores))
        assert best["y"] == sorted(best["y"], reverse=True)
        assert best["y"][-1] == pytest.approx(study.verdict.search_score)


def test_a_contender_has_one_colour_throughout(tuned, read_page):
    page = read_page(tuned("binary").report(explain=False))
    swatches = set(re.findall(r'--colour: (#\w+)"></i>(ridge|lasso|baseline|ensemble|stack)<', page.body))
    traces = page.plots["Search log loss by trial"]["data"]
    drawn = {(trace["marker"]["color"], trace["legendgroup"]) for trace in traces if "marker" in trace}
    assert len(swatches) == len(dict(swatches)) == len({name for _, name in swatches}) >= 3
    assert drawn <= swatches


def test_a_function_gets_importances_landscapes_and_failures(tuned, read_page, hostile):
    study = tuned("function")
    page, counts = read_page(study.report()), study.summary()["trials"]
    assert f"{counts['complete']} completed trials and {counts['pruned']} pruned. rate " in page.text
    assert {"Slice: rate", "Slice: momentum", "Parallel coordinates"} <= page.plots.keys()
    assert any(title.startswith("Contour") and "rate" in title for title in page.plots)
    assert re.search(rf"network {counts['failed']} #\d+ MemoryError: cannot allocate", page.text)
    assert hostile.markup in page.text and hostile.markup not in page.body
    assert "Predict with" not in page.text and "Top features" not in page.text


def test_cheap_trials_are_drawn_apart_from_full_ones(tuned, read_page):
    data = read_study_data(tuned("function").stored)
    (name, chosen), *_ = (each for each in data.in_order if each[1].params == data.leader["params"])
    screens = [copy.deepcopy(trial) for _, trial in data.in_order if trial.state.name == "COMPLETE"][:20]
    for screen in screens:
        screen.state, screen.value, screen.number = TrialState.PRUNED, screen.value + 100, screen.number + 100
        Plan(is_screen=True).store_in(screen)
    Plan(promoted_from=screens[3].number).store_in(chosen)
    page = read_page(study_page(replace(data, in_order=[(name, each) for each in [*screens, chosen]])))
    dots, _, ring = page.plots["Cheap and promoted trials"]["data"]
    assert dots["y"] == [each.value for each in screens] and ring["y"] == [screens[3].value]
    assert page.plots["Search value by trial"]["data"][0]["y"] == [chosen.value]
    assert page.plots["Slice: rate"]["data"][1]["y"] == [screens[3].value]
    assert "cheap promoted completed time network 20 1 1 " in page.text


def test_a_study_of_plain_optuna_is_not_told_to_resume(read_page):
    study = optuna.create_study(study_name="theirs", storage="sqlite:///bakeoff.db")
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=3)
    text = read_page(studies.load("theirs").report()).text
    assert "Use x = " in text and "resume" not in text and "Run it again" not in text


def test_the_pareto_plot_shows_the_verdicts_front(tuned, read_page):
    study = tuned("pareto")
    rest, front, ring = read_page(study.report()).plots["Pareto front: value 1 against value 0"]["data"]
    assert sorted(front["customdata"]) == sorted(row["number"] for row in study.verdict.pareto)
    assert len(rest["x"]) + len(front["x"]) == 30
    assert [*ring["x"], *ring["y"]] == study.summary()["knee"]["values"]


@pytest.mark.parametrize(
    ("objective", "trials", "words"),
    [
        (
            lambda trial: trial.suggest_float("x", 0, 1) + trial.suggest_float("y", 0, 1),
            5,
            "The search gave",
        ),
        (
            lambda trial: trial.suggest_float("x", 0, 1) + trial.suggest_float("y", 0, 1),
            5,
            "Too few trials to tell: 5 trials gave a score, and 2 parameters need 12.",
        ),
        (
            lambda trial: 0 * trial.suggest_float("x", 0, 1) * trial.suggest_float("y", 0, 1),
            26,
            "unlikely to pay",
        ),
        (lambda trial: trial.suggest_float("x", 0, 1) + trial.suggest_int("y", 1, 1), 14, "Slice: x"),
        (lambda trial: 1.0, 1, "may find better"),
        (
            lambda trial: trial.suggest_float("x", -1, 1) * trial.suggest_float("y", 0, 1) * 1e300,
            26,
            "Contour",
        ),
    ],
)
def test_poor_searches_still_get_a_report(objective, trials, words, read_page):
    study = studies.tune(objectives.Function(objective), name="s", trials=trials, sampler="random", **QUIET)
    assert words in read_page(study.report()).text


@pytest.mark.parametrize("finished", [0, 3])
@pytest.mark.parametrize("aims", [1, 2])
def test_a_study_without_a_verdict_is_reported_while_it_runs(finished, aims, read_page):
    def objective(trial):
        if trial.number == finished:
            studies.load("s").report("early.html")
        return [trial.suggest_float("x", 0, 1)] * aims

    problem = objectives.Function(objective, direction=["maximize"] * aims)
    studies.tune(problem, name="s", trials=4, **QUIET)
    page = read_page(Path("early.html"))
    assert "No verdict yet" in page.text and "1 running" in page.text and "still running" in page.text
    assert bool(page.plots) == bool(finished)


def test_a_users_objective_is_never_imported(cli):
    Path("mine.py").write_text("open('ran', 'w').close()\ndef f(t): return t.suggest_float('x', 0, 1)\n")
    cli("tune", "function", "mine.py:f", "--trials", 3, "--workers", 0)
    Path("ran").unlink()
    assert json.loads(cli("report", "mine", "--json").out) == {"output": str(Path("mine.html").absolute())}
    assert not Path("ran").exists()


def test_an_explanation_is_computed_once_and_outlives_the_data(cli, make_table, read_page):
    make_table("regression").to_csv("t.csv", index=False)
    cli("tune", "table", "t.csv", "--target", "y", "--models", "ridge", "--trials", 2, "--workers", 0)
    cli("report", "t", "--no-explain")
    assert "Run bakeoff explain t" in read_page(Path("t.html")).text
    Path("t.csv").rename("moved.csv")
    assert "--data" in cli("report", "t").err
    assert "--data" in read_page(Path("t.html")).text.partition("Top features")[2]
    assert "absent.csv" in cli("report", "t", "--data", "absent.csv", status=2).err
    cli("report", "t", "--data", "moved.csv")
    Path("moved.csv").unlink()
    Path("bakeoff.db").rename("sent.db")
    assert not cli("report", "t", "--storage", "sent.db").err
    assert "when a column is shuffled. x " in read_page(Path("t.html")).text


def test_the_program_that_it_prints_reproduces_the_study(tuned, read_page, monkeypatch):
    study = tuned("regression").copy_to("other.db")
    blocks = re.findall("<pre>(.*?)</pre>", read_page(study.report(explain=False)).body, re.DOTALL)
    predict, program, _ = map(html.unescape, blocks)
    assert shlex.split(predict)[-2:] == ["--storage", str(Path("other.db").absolute())]
    exec(program.replace("workers=1", "workers=0"))
    # Not the sentence, which may name a tie that was timed as cheaper.
    again, keys = (
        studies.load("regression-again").verdict,
        ("winner", "tied", "search_score", "score", "interval"),
    )
    assert [again[key] for key in keys] == [study.verdict[key] for key in keys]


def test_no_password_reaches_the_page(tuned, monkeypatch):
    study = tuned("binary")
    server = locate("postgresql://user:hunter2@db/studies?sslpassword=opensesame")
    monkeypatch.setattr(study.stored, "address", server)
    page = study_page(read_study_data(study.stored))
    assert "user@db/studies" in page and "hunter2" not in page and "opensesame" not in page


def test_raw_rows_stay_out_unless_asked_for(tuned, read_page):
    listing = Listing(title="Mistakes", columns=["who"], rows=[["a private cell"]], raw_rows=True)
    data = replace(read_study_data(tuned("function").stored), findings=plain([listing]))
    assert "a private cell" not in study_page(data)
    assert "--rows" in read_page(study_page(data)).text
    assert "a private cell" in read_page(study_page(data, rows=True)).text


def test_a_bad_output_or_name_gets_one_error_and_destroys_nothing(tuned, cli):
    study = tuned("binary")
    storage = "--storage", study.stored.address.file
    for file in study.stored.own_files:
        assert "would destroy" in cli("report", "binary", "-o", file, *storage, status=2).err
    assert "is a folder" in cli("report", "binary", "-o", ".", *storage, status=2).err
    assert "Did you mean 'binary'" in cli("report", "binery", *storage, status=2).err
    with pytest.raises(InputError, match="no folder"):
        study.report("absent/report.html")
    assert "holds no studies" in cli("report", "binary", status=2).err
    assert not list(Path().iterdir())
