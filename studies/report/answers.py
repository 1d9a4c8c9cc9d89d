"""The first screen in plain words: what to use, how good it is, how sure that is, and what to do next."""

from typing import Any, NamedTuple

from ...objectives.formatting import cell, counted, listed, number, span, with_interval
from ..search.outlook import outlook
from ..verdict.closeness import is_close
from ..verdict.record import blend_members
from .study_data import StudyData

_MAX_NAMES = 4
# What a study that was hurried is advised to get: so many times its budget, and so many seconds at least.
_TIMES_THE_BUDGET = 4
_MIN_SECONDS = 60


class Answer(NamedTuple):
    question: str
    answer: str = ""
    note: str = ""
    command: str = ""


def as_sentence(study: StudyData) -> str:
    """The verdict's sentence, with a capital unless it opens with a name."""
    words = study.summary["sentence"]
    if words.startswith(tuple(study.rows)):
        return f"{words}."
    return f"{words[:1].upper()}{words[1:]}."


def headline(study: StudyData) -> str:
    """What to use, in a sentence or two."""
    summary = study.summary
    leader = study.leader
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
    incumbent = summary["incumbent"]
    if incumbent and incumbent["new_model"] != "better":
        return _against_the_incumbent(study, name)
    better = _names_of(study, "better")
    if better not in ("", study.baseline):
        return f"{name} won the search, but {better} did better in the final test. Compare them on new data."
    if study.baseline in study.rows and study.rows[study.baseline]["standing"] != "worse":
        if study.baseline in summary["undecided"]:
            return f"Nothing measurably beat {_the_baseline(study)}. Whether {name} is better is undecided."
        return f"Nothing measurably beat {_the_baseline(study)}, so you may as well use that."
    return _recommendation(study, leader)


def _recommendation(study: StudyData, winner: dict[str, Any]) -> str:
    words = f"Use {winner['name']}"
    members = blend_members(winner["name"], winner["params"], study.trials)
    if len(members) > 1:
        words += f", which combines the predictions of {listed(members, limit=_MAX_NAMES)}"
    elif members:
        words += f", which combines the predictions of several {members[0]} models"
    if study.summary["is_hurried"]:
        words += ", until a longer run finds better"
    words += "."
    if incumbent := study.summary["incumbent"]:
        words += f" It beats the model of {incumbent['study']}."
    return words


def _against_the_incumbent(study: StudyData, name: str) -> str:
    old = study.summary["incumbent"]
    low, high = old["difference_interval"]
    if old["new_model"] == "tied" and not is_close(study.summary, (-high, -low)):
        return f"Whether the new model, {name}, beats that of {old['study']} is undecided: it may by much."
    how = "did worse" if old["new_model"] == "worse" else "is not measurably better"
    return f"Keep the model of {old['study']}: the new one, {name}, {how} on rows that were new to both."


def answers(study: StudyData) -> list[Answer]:
    if study.summary["score"] is None:
        return [*_search_scores(study), _next_step(study)]
    return [_how_good(study), _how_sure(study), _next_step(study)]


def _how_good(study: StudyData) -> Answer:
    summary = study.summary
    aim = study.aims[0]
    against = ""
    baseline = study.rows.get(study.baseline or "")
    if baseline and baseline["score"] is not None and study.baseline != summary["winner"]:
        against = f"; {_the_baseline(study)} gets {number(baseline['score'], baseline['interval'])}"
    note = (
        f"{aim.better.capitalize()}{against}. Measured on {summary['evidence']}, which played no part "
        f"in the search or the choice. The search itself scored it {number(summary['search_score'])}."
    )
    if known := summary["known_groups"]:
        note += f" That is for new groups; known ones get {with_interval(known['score'], known['interval'])}."
    score = number(summary["score"], summary["interval"])
    return Answer("How good will it be?", f"{aim.label} {score}", note)


def _how_sure(study: StudyData) -> Answer:
    summary = study.summary
    note = f"The true {study.aims[0].label} lies in such a range 95 times in 100."
    if (summary["split"] or {}).get("by") == "time":
        note = "If periods go on differing as they did, the next lies in such a range 95 times in 100."
    if summary["too_thin"]:
        note = f"Too little to go on: {summary['too_thin']}."
    elif summary["tied"]:
        note += _ties(study)
    elif len(study.rows) > 1 and not _names_of(study, "better"):
        note += " Its lead over every other scored contender is more than chance."
    looks = summary["looks"]
    if looks > 1:
        note += f" {looks} verdicts have seen this evidence; acting on them makes it less of a test."
    return Answer("How sure is that?", span(summary["interval"]), note)


def _ties(study: StudyData) -> str:
    undecided = study.summary["undecided"]
    close = [name for name in study.summary["tied"] if name not in undecided]
    words = ""
    if close:
        words += f" It is tied with {listed(close, limit=_MAX_NAMES)}: any lead is small."
    if undecided:
        rivals = listed(undecided, limit=_MAX_NAMES)
        words += f" Its lead over {rivals} is undecided: it may be none, or enough to matter."
    return words


def _search_scores(study: StudyData) -> list[Answer]:
    front = study.summary["pareto"]
    if front is not None:
        aims = listed([f"{aim.direction} {aim.label}" for aim in study.aims])
        note = f"The aims are to {aims}. Each of these trials is best at some balance of them."
        note += f" The knee, #{study.summary['knee']['number']}, is the best balance."
        return [Answer("Which are worth a look?", counted(len(front), "trial"), note)]
    aim = study.aims[0]
    score = "No score yet"
    if leader := study.leader:
        score = f"{aim.label} {number(leader['search_score'])}"
    doubt = "If the score varies from run to run, the best of many trials flatters."
    return [
        Answer("How good is the best trial?", score, f"{aim.better.capitalize()}."),
        Answer("How sure is that?", "No interval", doubt),
    ]


def _next_step(study: StudyData) -> Answer:
    if study.summary["state"] == "running":
        return Answer("What next?", note=f"Wait: the study is still running. {_outlook(study)}")
    if not study.summary["created"] and study.can_resume:
        step = "Finish the study"
        words = ["resume"]
    elif study.summary["is_hurried"]:
        seconds = max(_TIMES_THE_BUDGET * (study.spec["budget"]["seconds"] or 0), _MIN_SECONDS)
        step = "Give it more time"
        words = ["resume", "--time", f"{seconds:.0f}s"]
    elif study.has_model:
        step = "Predict with this study's model"
        words = ["predict", "NEW_DATA", "-o", "predictions.csv"]
    elif study.summary.get("trial_dir"):
        step = "Get the settings and the winner's folder"
        words = ["show"]
    else:
        step = "Get the settings"
        words = ["show", "--json"]
    return Answer(f"What next? {step}", note=_outlook(study), command=study.command(*words))


def _outlook(study: StudyData) -> str:
    """The verdict's outlook, unless trials have finished since or it is from a release that gave none."""
    summary = study.summary
    if summary["outlook"] and sum(row["trials"] for row in study.rows.values()) == len(study.in_order):
        return summary["outlook"]["sentence"]
    return str(outlook(study.trials, study.spec, interval=summary["interval"], untried=summary["untried"]))


def _names_of(study: StudyData, standing: str) -> str:
    return listed([name for name, row in study.rows.items() if row["standing"] == standing], limit=_MAX_NAMES)


def _the_baseline(study: StudyData) -> str:
    if study.baseline == "baseline":
        return "the baseline"
    return f"the baseline ({study.baseline})"
