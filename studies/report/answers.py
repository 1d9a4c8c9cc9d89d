"""The first screen in plain words: what to use, how good it is, how sure that is, and what to do next."""

from typing import NamedTuple

from ...objectives.formatting import cell, counted, listed, number, span, with_interval
from ..search.outlook import outlook
from ..verdict.closeness import is_close
from ..verdict.record import blend_members
from .study_data import StudyData

_MAX_NAMES = 4


class Answer(NamedTuple):
    question: str
    answer: str = ""
    note: str = ""
    command: str = ""


def as_sentence(study: StudyData) -> str:
    """The verdict's sentence, with a capital unless it opens with a name."""
    words = study.summary["sentence"]
    return f"{words}." if words.startswith(tuple(study.rows)) else f"{words[:1].upper()}{words[1:]}."


def headline(study: StudyData) -> str:
    summary, leader = study.summary, study.leader
    if not summary["winner"] or leader is None:
        if leader and len(study.rows) > 1:
            return f"No verdict yet; {leader['name']} leads the search."
        return as_sentence(study)
    name = leader["name"]
    if summary["too_thin"]:
        return f"{name} led the search, but there is too little evidence to rely on it."
    if len(study.rows) == 1 and leader["params"]:
        settings = [f"{key} = {cell(value) or value}" for key, value in leader["params"].items()]
        return f"Use {listed(settings, limit=_MAX_NAMES)}."
    if (old := summary["incumbent"]) and old["new_model"] != "better":
        return _against_the_incumbent(study, name)
    if (better := _names_of(study, "better")) not in ("", study.baseline):
        return f"{name} won the search, but {better} did better in the final test. Compare them on new data."
    if study.baseline in study.rows and study.rows[study.baseline]["standing"] != "worse":
        if study.baseline in summary["undecided"]:
            return f"Nothing measurably beat {_the_baseline(study)}. Whether {name} is better is undecided."
        return f"Nothing measurably beat {_the_baseline(study)}, so you may as well use that."
    if members := blend_members(name, leader["params"], study.trials):
        parts = listed(members, limit=_MAX_NAMES) if members[1:] else f"several {members[0]} models"
        name += f", which combines the predictions of {parts}"
    until = ", until a longer run finds better" if summary["is_hurried"] else ""
    return f"Use {name}{until}." + (f" It beats the model of {old['study']}." if old else "")


def _against_the_incumbent(study: StudyData, name: str) -> str:
    old = study.summary["incumbent"]
    low, high = old["difference_interval"]
    if old["new_model"] == "tied" and not is_close(study.summary, (-high, -low)):
        return f"Whether the new model, {name}, beats that of {old['study']} is undecided: it may by much."
    how = "did worse" if old["new_model"] == "worse" else "is not measurably better"
    return f"Keep the model of {old['study']}: the new one, {name}, {how} on rows that were new to both."


def answers(study: StudyData) -> list[Answer]:
    scores = _search_scores(study) if study.summary["score"] is None else _sealed_scores(study)
    return [*scores, _next_step(study)]


def _sealed_scores(study: StudyData) -> list[Answer]:
    summary, aim, against = study.summary, study.aims[0], ""
    baseline = study.rows.get(study.baseline or "")
    if baseline and baseline["score"] is not None and study.baseline != summary["winner"]:
        against = f"; {_the_baseline(study)} gets {number(baseline['score'], baseline['interval'])}"
    good = (
        f"{aim.better.capitalize()}{against}. Measured on {summary['evidence']}, which played no part "
        f"in the search or the choice. The search itself scored it {number(summary['search_score'])}."
    )
    sure = f"The true {aim.label} lies in such a range 95 times in 100."
    if (summary["split"] or {}).get("by") == "time":
        sure = "If periods go on differing as they did, the next lies in such a range 95 times in 100."
    if known := summary["known_groups"]:
        good += f" That is for new groups; known ones get {with_interval(known['score'], known['interval'])}."
    if summary["too_thin"]:
        sure = f"Too little to go on: {summary['too_thin']}."
    elif summary["tied"]:
        sure += _ties(study)
    elif len(study.rows) > 1 and not _names_of(study, "better"):
        sure += " Its lead over every other scored contender is more than chance."
    if (looks := summary["looks"]) > 1:
        sure += f" {looks} verdicts have seen this evidence; acting on them makes it less of a test."
    return [
        Answer("How good will it be?", f"{aim.label} {number(summary['score'], summary['interval'])}", good),
        Answer("How sure is that?", span(summary["interval"]), sure),
    ]


def _ties(study: StudyData) -> str:
    undecided, words = study.summary["undecided"], ""
    if close := [name for name in study.summary["tied"] if name not in undecided]:
        words += f" It is tied with {listed(close, limit=_MAX_NAMES)}: any lead is small."
    if undecided:
        rivals = listed(undecided, limit=_MAX_NAMES)
        words += f" Its lead over {rivals} is undecided: it may be none, or enough to matter."
    return words


def _search_scores(study: StudyData) -> list[Answer]:
    aim, leader = study.aims[0], study.leader
    if (front := study.summary["pareto"]) is not None:
        aims = listed([f"{each.direction} {each.label}" for each in study.aims])
        note = f"The aims are to {aims}. Each of these trials is best at some balance of them."
        note += f" The knee, #{study.summary['knee']['number']}, is the best balance."
        return [Answer("Which are worth a look?", counted(len(front), "trial"), note)]
    score = f"{aim.label} {number(leader['search_score'])}" if leader else "No score yet"
    doubt = "If the score varies from run to run, the best of many trials flatters."
    return [
        Answer("How good is the best trial?", score, f"{aim.better.capitalize()}."),
        Answer("How sure is that?", "No interval", doubt),
    ]


def _next_step(study: StudyData) -> Answer:
    if study.summary["state"] == "running":
        return Answer("What next?", note=f"Wait: the study is still running. {_outlook(study)}")
    if not study.summary["created"] and study.can_resume:
        step, words = "Finish the study", ["resume"]
    elif study.summary["is_hurried"]:
        seconds = max(4 * (study.spec["budget"]["seconds"] or 0), 60)
        step, words = "Give it more time", ["resume", "--time", f"{seconds:.0f}s"]
    elif study.has_model:
        step, words = "Predict with this study's model", ["predict", "NEW_DATA", "-o", "predictions.csv"]
    elif study.summary.get("trial_dir"):
        step, words = "Get the settings and the winner's folder", ["show"]
    else:
        step, words = "Get the settings", ["show", "--json"]
    return Answer(f"What next? {step}", note=_outlook(study), command=study.command(*words))


def _outlook(study: StudyData) -> str:
    """The verdict's, unless trials have finished since or it is from a release that gave none."""
    summary = study.summary
    if summary["outlook"] and sum(row["trials"] for row in study.rows.values()) == len(study.in_order):
        return summary["outlook"]["sentence"]
    return str(outlook(study.trials, study.spec, interval=summary["interval"], untried=summary["untried"]))


def _names_of(study: StudyData, standing: str) -> str:
    return listed([name for name, row in study.rows.items() if row["standing"] == standing], limit=_MAX_NAMES)


def _the_baseline(study: StudyData) -> str:
    return "the baseline" + ("" if study.baseline == "baseline" else f" ({study.baseline})")
