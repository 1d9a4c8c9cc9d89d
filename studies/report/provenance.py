"""What a study was run on and with, and how to run it again."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .drawing.tables import table
from .figure import shortened
from .panel import Panel, Section
from .study_data import StudyData


def provenance(study_data: StudyData, of_the_explanation: Sequence[str]) -> Section:
    spec, summary = study_data.spec, study_data.summary
    inferred = [note for note in summary["notes"] if note not in summary["warnings"]]
    remarks = {"What was inferred": inferred, "Notes on the explanations": of_the_explanation}
    panels = [
        Panel(title=title, view="points", content=notes, size="full")
        for title, notes in remarks.items()
        if notes
    ]
    if not study_data.is_ours:
        return Section("Notes", panels)
    facts = {
        "created": spec["created"][:16].replace("T", " ") + " UTC",
        "sampler": f"{spec['sampler']}, seed {spec['seed']}",
        "contenders": ", ".join(spec["contenders"]),
        "libraries": ", ".join(f"{name} {version}" for name, version in spec["libraries"].items()),
    }
    panels += [
        table("The problem", ["setting", "value"], [*map(list, settings(spec["problem"]))], size="half"),
        table("The search", ["setting", "value"], [*map(list, facts.items())], size="half"),
        Panel(
            title="Run it again",
            note="With one worker and a budget of trials, the same data, seed and libraries give the same "
            "trials. Pass data= to problem() if the data has moved, and space= to tune() if you changed "
            "ranges.",
            content=_program(study_data),
        ),
        Panel(
            title="Go on with it",
            note="Every new verdict is one more look at the sealed evidence." if summary["looks"] else "",
            content=study_data.command("resume", "--trials", str(max(2 * len(study_data.in_order), 20))),
        ),
    ]
    if len(verdicts := study_data.verdicts) > 1:
        rows = [
            [each.created[:16].replace("T", " "), sum(each.covers["trials"].values()), each.sentence]
            for each in verdicts
        ]
        panels.append(table("All verdicts", ["given (UTC)", "trials", "verdict"], rows, size="full"))
    return Section("How to reproduce it", panels)


def settings(spec: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The problem's stored options that are set, without their nesting."""
    for name, value in spec.items():
        if name == "rules":
            continue
        if isinstance(value, Mapping) and not all(isinstance(each, float) for each in value.values()):
            yield from settings(value)
        elif value is not None and value is not False and value not in ([], {}):
            parts = [f"{key}={each}" for key, each in value.items()] if isinstance(value, Mapping) else value
            written = ", ".join(map(str, parts)) if isinstance(parts, list) else str(parts)
            yield name.replace("_", " "), shortened(written, 400)


def _program(study_data: StudyData) -> str:
    spec = study_data.spec
    storage = f", storage={study_data.storage!r}" if study_data.storage else ""
    name, trials = f"{study_data.name[:90]}-again", max(len(study_data.in_order), 1)
    # A sampler that is stored by its class's name came with the objective.
    sampler = f"sampler={spec['sampler']!r}, " * spec["sampler"].islower()
    return (
        "from bakeoff import studies\n\n"
        f"problem = studies.load({study_data.name!r}{storage}).problem()\n"
        f"studies.tune(\n    problem, name={name!r}, trials={trials},\n"
        f"    {sampler}seed={spec['seed']}, workers=1,\n)"
    )
