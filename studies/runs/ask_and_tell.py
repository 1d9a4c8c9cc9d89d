"""Ask and tell: a study whose objective runs elsewhere, such as in a lab or a batch queue."""

import math
import uuid
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial, TrialState

from ...objectives.contender import Contender, Evaluation, Run
from ...objectives.errors import InputError, require_name
from ...objectives.formatting import counted
from ...objectives.problem import checked_directions
from ...objectives.settings import require_seed
from ...objectives.space import Params, Space
from ...objectives.space_files import sweeps
from ...objectives.space_files.reading import WrittenSpace, read_space, read_table
from ...storage import catalogue
from ...storage.address import locate
from ...storage.catalogue import OBJECTIVE, Record
from ...storage.database import Database
from ...storage.optuna_adapter import studies, trials
from ...storage.optuna_adapter.views import MAX_STEP, TrialWriter
from ...storage.schema import create_database, open_database
from ..records.listing import EXTERNAL, require_readable
from ..records.stored import Storage, StoredStudy, write_once
from ..search import spaces
from ..search.asking import Trial
from ..search.history import FAIL_REASON, History
from ..search.sampling import TrialSampler
from ..search.strategy import Strategy
from .spec import first_spec

_CALL = "bakeoff:ask"
"""In a trial's system attributes: the id of the call of `ask` that opened the trial."""


class OpenTrial(NamedTuple):
    """What `ask` returns.

    Attributes:
        number (int): The trial's number, to give to `tell` with the result.
        params (dict): The settings to try, by name.
    """

    number: int
    params: Params


def ask(
    name: str,
    *,
    space: WrittenSpace | None = None,
    direction: str | Sequence[str] | None = None,
    sampler: str | BaseSampler | None = None,
    pruner: str | None = None,
    seed: int | None = None,
    storage: Storage = None,
) -> OpenTrial:
    """Get the next settings to try, for work that runs elsewhere, such as in a lab or a batch queue.

    The trial stays open until `tell` gives its result, and several may be open at once. The first call
    creates the study. Later calls need only its name and its database, as the study remembers the rest.

    Args:
        name (str): The study's name.
        space (dict, str or Path, optional): For each parameter a range, such as `{"low": 1, "high": 9}`, or a
            list of choices; or a TOML, YAML or JSON file of these. The first call needs it, and a later call
            may widen its ranges.
        direction (str or list of str, optional): "minimize" or "maximize", or a list with one for each value
            that a trial gives. Default: the goal in `space` if that is a Weights & Biases sweep, or else
            "minimize".
        sampler (str or Optuna sampler, optional): What proposes the settings: "guided", "tpe", "random",
            "grid", "cmaes", "gp", "nsga2", "qmc", or an object, which every call must then give.
            Default: "guided".
        pruner (str, optional): What decides whether to stop a trial when `tell` is given a `step`: "curve",
            "median", "hyperband", "halving" or "none". Default: "curve".
        seed (int, optional): The sampler's seed, 0 or more. Default: 0.
        storage (str or Path, optional): An SQLite file or a database URL. Default: the variable
            `BAKEOFF_STORAGE`, or else bakeoff.db in the current folder.

    Returns:
        A named tuple of the trial's `number` and its `params`, a dict of the settings to try.

    Example:
        >>> from bakeoff import studies
        >>> trial = studies.ask("oven", space={"degrees": {"low": 150, "high": 250}})
        >>> studies.tell("oven", trial.number, abs(trial.params["degrees"] - 180))
        True
    """
    require_name("study", name)
    require_seed("seed", seed or 0)
    if space is None:
        table = {}
        given = Space()
    else:
        table = read_table(space)
        given = read_space(table)
    direction = direction or sweeps.metric_of(table).get("goal")
    address = locate(storage)
    directions = checked_directions(direction) if direction else None
    if not isinstance(pruner, str | None):
        raise InputError(f"Give the pruner by its name, not {pruner!r}: tell must find it in the database.")
    choices = {"sampler": sampler, "pruner": pruner}
    Strategy.chosen(choices, {})  # Refuses a wrong choice before any database is made.
    call_id = uuid.uuid4().hex

    database = create_database(address) if given.ranges else open_database(address)
    if not database:
        raise _no_space(name)

    def begin(connection: sa.Connection) -> OpenTrial:
        catalogue.lock_catalogue(connection)
        before = catalogue.find(connection, name)
        spec = _spec(name, before, given, directions)
        earlier_spec = before.spec if before else {}
        strategy = Strategy.chosen(choices, earlier_spec)
        spec |= strategy.spec({})
        if seed is not None:
            spec["seed"] = int(seed)
        record = catalogue.store(connection, name, spec)
        catalogue.lock(connection, record.id)
        return _draw(connection, record, History(database, record), strategy, call_id)

    return write_once(database, begin)


def tell(
    name: str,
    number: int,
    value: float | Sequence[float] | None,
    *,
    step: int | None = None,
    storage: Storage = None,
) -> bool:
    """Record the result of a trial that `ask` opened, or its value so far.

    Args:
        name (str): The study's name.
        number (int): The trial's number, as `ask` gave it.
        value (float, list of float or None): The result, or a list with one for each direction. As a result,
            None, NaN or infinity records a failure.
        step (int, optional): How far the trial has come, such as its epoch, from 0. `value` is then its value
            at that step, and the trial stays open. This is for studies with one direction.
        storage (str or Path, optional): An SQLite file or a database URL. Default: the variable
            `BAKEOFF_STORAGE`, or else bakeoff.db in the current folder.

    Returns:
        Without `step`, True if the result is new and False if it had been told already. With `step`, whether
        to stop the trial; if so, it is stored as pruned and needs no result.

    Raises:
        InputError: If there is no such trial, or it has been told another result.

    Example:
        >>> from bakeoff import studies
        >>> trial = studies.ask("dough", space={"flour": ["rye", "wheat"]})
        >>> studies.tell("dough", trial.number, 7.5), studies.tell("dough", trial.number, 7.5)
        (True, False)
    """
    study = StoredStudy(name, storage)
    record = _checked_kind(study.record)
    aims = len(record.spec["directions"])
    if step is not None:
        so_far = _told_step(value, step, aims)
        return write_once(study.database, _report, study.database, record, number, int(step), so_far)
    values = _told_values(value, aims)
    return write_once(study.database, _finish, record, number, values)


def _finish(connection: sa.Connection, record: Record, number: int, values: list[float] | None) -> bool:
    """Store a trial's result, or its failure if `values` is None. Returns whether that is news."""
    catalogue.lock(connection, record.id)
    trial = _asked_trial(connection, record, number)
    if trial.state.is_finished() and trial.values == values:
        return False
    if trial.state == TrialState.PRUNED and not values:
        return False
    # A trial that was told to stop may have been run to its end all the same, and that result is kept.
    if trial.state not in (TrialState.RUNNING, TrialState.PRUNED):
        raise _finished_already(trial)

    trial.values = values
    trial.datetime_complete = datetime.now()
    if values:
        trial.state = TrialState.COMPLETE
    else:
        trial.state = TrialState.FAIL
        trial.system_attrs[FAIL_REASON] = "it was told as failed"
    trials.save(connection, trial)
    return True


def _asked_trial(connection: sa.Connection, record: Record, number: int) -> FrozenTrial:
    trial = trials.find(connection, record.optuna_ids[OBJECTIVE], number)
    if trial is None or trial.state == TrialState.WAITING:
        raise InputError(
            f"The study {record.name!r} has no trial {number}. Give the number that ask printed."
        )
    return trial


def _finished_already(trial: FrozenTrial) -> InputError:
    earlier = ", ".join(map(str, trial.values or ["a failure"]))
    return InputError(
        f"Trial {trial.number} was told {earlier} already, and a finished trial does not change."
    )


def _report(
    connection: sa.Connection, database: Database, record: Record, number: int, step: int, value: float
) -> bool:
    """Store a step's value, and prune the trial if the study's pruner says so. Returns whether to stop."""
    catalogue.lock(connection, record.id)
    trial = _asked_trial(connection, record, number)
    if trial.state == TrialState.PRUNED:
        return True
    if trial.state != TrialState.RUNNING:
        raise _finished_already(trial)
    if step in trial.intermediate_values:
        earlier = trial.intermediate_values[step]
        if str(earlier) != str(value):  # As text, NaN equals itself.
            raise InputError(f"Step {step} of trial {number} was told {earlier} already.")
        return False

    trial.intermediate_values[step] = value
    should_stop = _should_prune(connection, database, record, trial)
    if should_stop:
        trial.state = TrialState.PRUNED
        trial.values = None if math.isnan(value) else [value]
        trial.datetime_complete = datetime.now()
    trials.save(connection, trial)
    return should_stop


def _should_prune(connection: sa.Connection, database: Database, record: Record, trial: FrozenTrial) -> bool:
    history = History(database, record)
    history.update(connection)
    track = history.tracks[OBJECTIVE]
    strategy = Strategy.chosen({"sampler": "random"}, record.spec)  # The study's sampler is not needed here.
    direction = record.spec["directions"][0]
    pruner = strategy.pruner_for(_Elsewhere(record.spec), direction, track.first_with_steps)
    assert pruner
    view = track.view(trial, _writer(connection, record.optuna_ids[OBJECTIVE]))
    study = view.as_study(None, pruner, record.optuna_name(OBJECTIVE))
    return bool(pruner.prune(study, trial))


def _writer(connection: sa.Connection, study_id: int) -> TrialWriter:
    return TrialWriter(partial(studies.read_attrs, connection, study_id))


class _Elsewhere(Contender):
    """Stands for the objective, so that samplers and pruners can see its space."""

    name = OBJECTIVE
    reports_curves = True

    def __init__(self, spec: dict[str, Any]) -> None:
        self.space = spaces.stored_space(spec, OBJECTIVE).in_order()

    def evaluate(self, params: Params, run: Run = Run()) -> Evaluation:
        raise InputError("This objective runs elsewhere.")


def _draw(
    connection: sa.Connection, record: Record, history: History, strategy: Strategy, call_id: str
) -> OpenTrial:
    """Begin a trial and sample its settings. It gets no lease, so nothing withdraws it as dead."""
    history.update(connection)
    spec = record.spec
    study_id = record.optuna_ids[OBJECTIVE]
    track = history.tracks[OBJECTIVE]
    contender = _Elsewhere(spec)
    for trial in track.in_state(TrialState.RUNNING):
        if trial.system_attrs.get(_CALL) == call_id:  # The connection was lost just after the commit.
            return OpenTrial(trial.number, contender.space.as_written(trial.params))

    trial = track.begin(connection, study_id)
    trial.system_attrs[_CALL] = call_id
    strategy.check({OBJECTIVE: contender}, len(spec["directions"]))
    sampler = TrialSampler(strategy, seed=spec["seed"], contender=contender, track=track, trial=trial)
    view = track.view(trial, _writer(connection, study_id))
    params = contender.space.suggest(Trial(view.as_study(sampler), view, track))

    trials.set_params(connection, trials.id_of(trial), trials.params_of(trial))
    trials.save(connection, trial)
    studies.set_attrs(connection, study_id, "system", view.study_system_attrs)
    return OpenTrial(trial.number, contender.space.as_written(params))


def _spec(name: str, before: Record | None, given: Space, directions: Sequence[str] | None) -> dict[str, Any]:
    """The spec of a new study, or the stored spec with its ranges widened."""
    if before:
        spec = _checked_kind(before).spec
        earlier = spaces.stored_space(spec, OBJECTIVE)
    else:
        spec = catalogue.bare_spec(EXTERNAL, directions or ["minimize"]) | first_spec()
        earlier = given
    if not earlier.ranges:
        raise _no_space(name)

    has_other_directions = directions and directions != spec["directions"]
    has_other_parameters = given.ranges and given.ranges.keys() != earlier.ranges.keys()
    if has_other_directions or has_other_parameters:
        aims = " and ".join(spec["directions"])
        raise InputError(
            f"The study {name!r} aims to {aims} over {', '.join(earlier.ranges)}. "
            "For another direction or other parameters, start a study of another name."
        )
    spaces.require_widened(name, earlier.ranges, given.ranges)
    spaces.require_same_conditions(name, earlier, given)

    objective = {"space": spaces.to_spec({**earlier.ranges, **given.ranges}), "has_default": False}
    if earlier.only_if:
        objective["only_if"] = dict(earlier.only_if)
    if objects := {**earlier.objects, **given.objects}:
        objective["objects"] = objects
    return spec | {"contenders": {OBJECTIVE: objective}}


def _checked_kind(record: Record) -> Record:
    require_readable(record)
    if record.spec["kind"] != EXTERNAL:
        raise InputError(f"The study {record.name!r} was not begun with ask, so it cannot be asked or told.")
    return record


def _no_space(name: str) -> InputError:
    return InputError(f"There is no study {name!r} yet. To begin it, give its parameters with --space.")


def _told_step(value: Any, step: Any, directions: int) -> float:
    if directions > 1:
        raise InputError("With several directions no trial is stopped early. Leave out --step.")
    if not (hasattr(step, "__index__") and 0 <= step <= MAX_STEP):
        raise InputError(f"The step must be a whole number from 0 to {MAX_STEP:,}, not {step!r}.")
    try:
        (number,) = np.ravel(value)
        return float(number)
    except (TypeError, ValueError):
        raise InputError(f"A step's value must be one number, not {value!r}.") from None


def _told_values(value: Any, count: int) -> list[float] | None:
    """A trial's result as `count` numbers, or None for a failure."""
    if value is None:
        return None
    try:
        numbers = value if np.ndim(value) else [value]
        values = [float(number) for number in numbers]
    except (TypeError, ValueError):
        raise InputError(f"A trial's value must be a number, not {value!r}.") from None
    if not all(map(math.isfinite, values)):
        return None
    if len(values) != count:
        raise InputError(f"This study takes {counted(count, 'value')} for each trial, not {len(values)}.")
    return values
