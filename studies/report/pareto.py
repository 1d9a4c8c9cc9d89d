"""The trade-off between several aims."""

from collections.abc import Sequence
from itertools import combinations, islice

from optuna.study import StudyDirection
from optuna.trial import FrozenTrial

from ...storage.optuna_adapter.trials import id_of
from ...storage.optuna_adapter.views import TrialsView
from .colours import GREY, translucent
from .drawing.tables import table
from .figure import axis, figure, thinned
from .panel import Panel
from .study_data import Aim, StudyData, is_scored

_MAX_PAIRS = 6
_MAX_POINTS = 1500
_MAX_ROWS = 10


def front_of(trials: Sequence[FrozenTrial], aims: Sequence[Aim]) -> list[FrozenTrial]:
    """Those that no other beats on every aim."""
    directions = [StudyDirection[aim.direction.upper()] for aim in aims]
    return sorted(
        TrialsView(directions, lambda: trials).as_study(None).best_trials, key=lambda each: each.values
    )


def front_panels(study_data: StudyData) -> list[Panel]:
    """A plot for each pair of aims, then a table of the front."""
    scored = [trial for _, trial in study_data.in_order if is_scored(trial)]
    if len(study_data.aims) < 2 or not scored:
        return []
    front = front_of(scored, study_data.aims)
    ids = set(map(id_of, front))
    rest = [trial for trial in scored if id_of(trial) not in ids]
    colour = study_data.palette.colour(next(iter(study_data.trials)))
    pairs = islice(combinations(study_data.aims, 2), _MAX_PAIRS)
    return [*(_plot(front, rest, *pair, colour) for pair in pairs), _table(front, study_data)]


def _plot(front: list[FrozenTrial], rest: list[FrozenTrial], x: Aim, y: Aim, colour: str) -> Panel:
    groups = [("beaten", rest, translucent(GREY, 0.45), 6), ("on the front", front, colour, 8)]
    traces = [
        {
            "x": list(map(x.value, shown)),
            "y": list(map(y.value, shown)),
            "customdata": [trial.number for trial in shown],
            "hovertemplate": "trial %{customdata}: %{x}, %{y}<extra></extra>",
            "legendgroup": name,
            "mode": "markers",
            "marker": {"color": shade, "size": size},
        }
        for name, trials, shade, size in groups
        for shown in [thinned(trials, _MAX_POINTS)]
    ]
    is_thinned = max(len(front), len(rest)) > _MAX_POINTS
    return Panel(
        title=f"Pareto front: {y.label} against {x.label}",
        note="An even sample of the trials." if is_thinned else "",
        view="plot",
        content=figure(traces, *(axis(f"{aim.label} ({aim.better})") for aim in (x, y))),
        key=[(name, shade) for name, _, shade, _ in groups],
    )


def _table(front: list[FrozenTrial], study_data: StudyData) -> Panel:
    shown, aims = thinned(front, _MAX_ROWS), study_data.aims
    owners = {id_of(trial): f"{name} " * (len(study_data.trials) > 1) for name, trial in study_data.in_order}
    names = list(dict.fromkeys(name for trial in shown for name in trial.params))
    return table(
        "Trials on the front",
        ["trial", *(aim.label for aim in aims), *names],
        [
            [f"{owners[id_of(trial)]}#{trial.number}", *trial.values, *map(trial.params.get, names)]
            for trial in shown
        ],
        note=f"{len(shown)} of {len(front):,}, spread along it; bakeoff show --json lists them all."
        if len(shown) < len(front)
        else "",
    )
