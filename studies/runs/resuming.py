"""What `resume` adds to a run: the budget of the run before, and changes that only the verdict heeds."""

from typing import Any

from ...objectives.errors import InputError
from ...objectives.problem import Problem, rebuilt
from ..records.stored import StoredStudy
from .run_options import RunOptions


def settings_for_the_verdict(costs: Any, min_precision: float | None, max_latency: Any) -> dict[str, Any]:
    """The problem's settings that these keywords of `resume` change."""
    changes = {}
    if max_latency is not None:
        changes["max_latency"] = max_latency
    if costs is not None or min_precision is not None:
        changes |= {"later_costs": costs, "later_min_precision": min_precision}
    return changes


def with_settings(problem: Problem, settings: dict[str, Any]) -> Problem:
    """The problem with these settings. Any that its kind lacks is refused."""
    for name in settings:
        if not hasattr(problem.settings, name):
            flag = name.removeprefix("later_").replace("_", "-")
            raise InputError(f"--{flag} is not for this kind of study.")
    return rebuilt(problem, **settings)


def budget_of_no_new_trials(study: StoredStudy) -> RunOptions:
    so_far = sum(study.summary()["trials"].values())
    return {"trials": max(so_far, 1)}


def latest_budget(study: StoredStudy) -> RunOptions:
    budget = study.record.spec["budget"]
    return {
        "trials": budget["trials"],
        "time": budget["seconds"],
        "timeout": budget.get("timeout"),
        "until_converged": budget.get("until_converged", False),
    }
