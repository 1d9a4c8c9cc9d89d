"""What a run says as it starts, and when it is stopped."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from ...objectives import keywords
from ...objectives.formatting import listed
from ...objectives.kinds import traits_of
from ...storage.address import locate
from ...storage.catalogue import Record
from ..search.budget import spell
from ..search.job import Job
from .pools import has_processes

_TRIAL_IS_STOPPED = (
    "A trial that is running when the time ends is stopped. To let it finish, give --at-end finish."
)
_TRIAL_MAY_FINISH = "A trial that is running when the time ends may finish, and the verdict comes after it."


def opening_lines(job: Job, before: Record | None, options: Mapping[str, Any]) -> Iterator[str]:
    """`before` is the study as the run found it, or None for a new one."""
    if before is None:
        yield from job.problem.notes
    if not _has_the_same_sampler(job, before):
        inexact = job.strategy.inexact(job.contenders)
        if inexact:
            yield f"The state of {listed(inexact)} cannot be stored, so a resume may not be exact."

    verb = "Starting" if before is None else "Resuming"
    yield f"{verb} {job.record.name} in {job.address}: {', '.join(job.contenders)} {_how_long(job, options)}."

    if options["time"] and traits_of(job.problem.kind).has_own_code and has_processes(job, options):
        yield _TRIAL_IS_STOPPED if job.is_timed else _TRIAL_MAY_FINISH
    if options["gpus"] and job.problem.device == "cpu":
        yield "The models use their GPUs only with --device cuda."


def how_to_resume(job: Job) -> str:
    """The end of a sentence that begins "To go on,"."""
    if job.problem.settings.needs_python:
        return "make the same call again."
    is_elsewhere = job.address != locate()
    run = "run"
    if is_elsewhere and job.address.password:
        run = "run (with the password in the URL)"

    if keywords.speaks_of_flags:
        words = ["bakeoff", "resume", job.record.name]
        if is_elsewhere:
            words += ["--storage", str(job.address)]
        return f"{run}: {shlex.join(words)}"
    arguments = repr(job.record.name)
    if is_elsewhere:
        arguments += f", storage={str(job.address)!r}"
    return f"make the same call again, or {run}: studies.load({arguments}).resume()"


def _has_the_same_sampler(job: Job, before: Record | None) -> bool:
    if before is None:
        return False
    return all(before.spec.get(key) == job.record.spec[key] for key in ("sampler", "chosen"))


def _how_long(job: Job, options: Mapping[str, Any]) -> str:
    """As in "for 50 trials in all or 5 min"."""
    limits = []
    if job.trials:
        limits.append(f"{job.trials:,} trials in all")
    limits += [spell(options[name]) for name in ("time", "timeout") if options[name]]
    endings = []
    if limits:
        endings.append(f"for {' or '.join(limits)}")
    if job.until_converged:
        endings.append("until more trials are unlikely to pay")
    return ", or ".join(endings) or "until it is stopped"
