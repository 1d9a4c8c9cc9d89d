"""The first screen in plain words: what to use, how good it is, how sure that is, and what to do next."""

from dataclasses import dataclass
from typing import Any

from ...objectives.formatting import cell, counted, listed, number, span
from .outlook import outlook
from .study_data import StudyData

_MAX_SETTINGS, _MAX_NAMES = 4, 4
_MIN_SPEED_UP = 3


@dataclass(frozen=True)
class Answer:
    question: str
    answer: str = ""
    note: str = ""
    command: str = ""


def as_sentence(study_data: StudyData) -> str:
    """The verdict's sentence, with a capital unless it opens with a name."""
    words = study_data.summary["sentence"]
    is_name = words.startswith(tuple(row["name"] for row in study_data.rows))
    return f"{words}." if is_name else f"{words[:1].upper()}{words[1:]}."


def headline(study_data: StudyData) -> str:
    summary, leader = study_data.summary, study_data.leader
    if not summary["winner"] or leader is None:
        if leader and len(study_data.rows) > 1:
            return f"No verdict yet; {leader['name']} leads the search."
        return as_sentence(study_data)
    name, baseline = leader["name"], study_data.row(summary["baseline"])
    if summary["too_thin"]:
        return f"{name} led the search, but there is too little evidence to rely on it."
    if len(study_data.rows) == 1 and leader["params"]:
        settings = [f"{key} = {cell(value) or value}" for key, value in leader["params"].items()]
        return f"Use {listed(settings, most=_MAX_SETTINGS)}."
    if (old := summary["incumbent"]) and old["new_model"] != "better":
        how = "did worse" if old["new_model"] == "worse" else "is not measurably better"
        return f"Keep the model of {old['study']}: the new one, {name}, {how} on rows that were new to both."
    if (better := _standing(study_data, "better")) not in ("", summary["baseline"]):
        return f"{name} won the search, but {better} did better in the final test. Compare them on new data."
    if baseline and baseline["standing"] != "worse":
        return f"Nothing measurably beat {_the_baseline(study_data)}, so you may as well use that."
    if members := study_data.members(leader):
        parts = listed(members, most=_MAX_NAMES) if members[1:] else f"several {members[0]} models"
        name += f", which combines the predictions of {parts}"
    replaces = f" It beats the model of {old['study']}." if old else ""
    return f"Use {name}{', until a longer run finds better' * summary['is_hurried']}.{replaces}"


def answers(study_data: StudyData) -> list[Answer]:
    scores = _sealed(study_data) if study_data.summary["score"] is not None else _searched(study_data)
    return [*scores, _next_step(study_data)]


def _sealed(study_data: StudyData) -> list[Answer]:
    summary, aim = study_data.summary, study_data.aims[0]
    baseline, looks = study_data.row(summary["baseline"]), summary["looks"]
    against = ""
    if baseline and baseline["score"] is not None and baseline["name"] != summary["winner"]:
        against = f"; {_the_baseline(study_data)} gets {number(baseline['score'], baseline['interval'])}"
    good = (
        f"{aim.better.capitalize()}{against}. Measured on {summary['evidence']}, which played no part "
        f"in the search or the choice. The search itself scored it {number(summary['search_score'])}."
    )
    doubts = [f"The true {aim.label} lies in such a range 95 times in 100."]
    if summary["too_thin"]:
        doubts = [f"Too little to go on: {summary['too_thin']}."]
    elif tied := _standing(study_data, "tied"):
        doubts += [f"It is tied with {tied}: the difference may be chance.", _quicker_tie(study_data)]
    elif len(study_data.rows) > 1 and not _standing(study_data, "better"):
        doubts.append("Its lead over every other scored contender is more than chance.")
    if looks > 1:
        doubts.append(f"{looks} verdicts have seen this evidence; acting on them makes it less of a test.")
    return [
        Answer("How good will it be?", f"{aim.label} {number(summary['score'], summary['interval'])}", good),
        Answer("How sure is that?", span(summary["interval"]), " ".join(filter(None, doubts))),
    ]


def _searched(study_data: StudyData) -> list[Answer]:
    summary, aim, leader = study_data.summary, study_data.aims[0], study_data.leader
    if summary["pareto"] is not None:
        aims = listed([f"{each.direction} {each.label}" for each in study_data.aims])
        note = f"The aims are to {aims}. Each of these trials is best at some balance of them."
        return [Answer("Which are worth a look?", counted(len(summary["pareto"]), "trial"), note)]
    score = f"{aim.label} {number(leader['search_score'])}" if leader else "No score yet"
    doubt = "If the score varies from run to run, the best of many trials flatters."
    return [
        Answer("How good is the best trial?", score, f"{aim.better.capitalize()}."),
        Answer("How sure is that?", "Not tested again", doubt),
    ]


def _next_step(study_data: StudyData) -> Answer:
    summary = study_data.summary
    note = outlook(study_data)
    if summary["state"] == "running":
        return Answer("What next?", note=f"Wait: the study is still running. {note}")
    if not summary["created"] and study_data.is_ours:
        return Answer("What next? Finish the study", note=note, command=study_data.command("resume"))
    if summary["is_hurried"]:
        longer = f"{max(4 * (study_data.spec['budget']['seconds'] or 0), 60):.0f}s"
        command = study_data.command("resume", "--time", longer)
        return Answer("What next? Give it more time", note=note, command=command)
    if study_data.has_model:
        command = study_data.command("predict", "NEW_DATA", "-o", "predictions.csv")
        return Answer("What next? Predict with this study's model", note=note, command=command)
    return Answer("What next? Get the settings", note=note, command=study_data.command("show", "--json"))


def _standing(study_data: StudyData, standing: str) -> str:
    return listed([row["name"] for row in study_data.rows if row["standing"] == standing], most=_MAX_NAMES)


def _the_baseline(study_data: StudyData) -> str:
    name = study_data.summary["baseline"]
    return "the baseline" + ("" if name == "baseline" else f" ({name})")


def _quicker_tie(study_data: StudyData) -> str:
    def seconds(row: dict[str, Any]) -> float:
        return row["predict_seconds"] or float("inf")

    winner, *rivals = study_data.rows
    tied = [
        row for row in rivals if row["standing"] == "tied" and row["name"] != study_data.summary["baseline"]
    ]
    quickest = min(tied, key=seconds, default=winner)
    ratio = round((winner["predict_seconds"] or 0) / seconds(quickest))
    return f"{quickest['name']} predicts {ratio:,} times as fast." if ratio >= _MIN_SPEED_UP else ""
